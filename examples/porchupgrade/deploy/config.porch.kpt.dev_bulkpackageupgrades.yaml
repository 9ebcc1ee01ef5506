---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  name: bulkpackageupgrades.config.porch.kpt.dev
spec:
  group: config.porch.kpt.dev
  names:
    kind: BulkPackageUpgrade
    listKind: BulkPackageUpgradeList
    plural: bulkpackageupgrades
    shortNames:
    - bpu
    singular: bulkpackageupgrade
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.targetVersion
      name: Target
      type: string
    - jsonPath: .status.counts.total
      name: Total
      type: integer
    - jsonPath: .status.counts.drafted
      name: Drafted
      type: integer
    - jsonPath: .status.counts.published
      name: Published
      type: integer
    - jsonPath: .status.counts.conflicted
      name: Conflicted
      type: integer
    - jsonPath: .status.counts.held
      name: Held
      type: integer
    - jsonPath: .status.counts.failed
      name: Failed
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .status.wave
      name: Wave
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          BulkPackageUpgrade keeps the chosen packages of its namespace on a version of their upstream.
          Deleting it deletes no package.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says which packages to upgrade, to what, and how.
            properties:
              acceptFindings:
                description: AcceptFindings lists the ids of findings that hold no
                  package.
                items:
                  type: string
                type: array
              approval:
                description: Approval is Manual, the default, or Automatic, where
                  applying also publishes what is not held.
                enum:
                - Manual
                - Automatic
                type: string
              decisions:
                description: Decisions settle conflicts by the ids that a plan shows.
                items:
                  description: Decision settles one conflict wherever it arises.
                  properties:
                    id:
                      description: ID is the conflict's id.
                      type: string
                    keep:
                      description: 'Keep is the side that wins: local or upstream.'
                      enum:
                      - local
                      - upstream
                      type: string
                    packages:
                      description: Packages limits the decision to these, where it
                        outranks one for all packages.
                      items:
                        type: string
                      type: array
                  required:
                  - id
                  - keep
                  type: object
                type: array
              failureBudget:
                description: |-
                  FailureBudget is how many packages may fail. After one more, no further package is started.
                  By default there is no limit.
                format: int32
                minimum: 0
                type: integer
              mirrors:
                description: |-
                  Mirrors name the registries to which images have been copied. An image that a package moved to a
                  mirror takes upstream's new tag there, and a copy of a built-in function is built in.
                items:
                  description: |-
                    Mirror says that the images under one prefix have been copied to another. A prefix is a registry, or
                    a registry and a path, such as gcr.io/kpt-fn.
                  properties:
                    from:
                      description: From is the prefix under which the images are published.
                      type: string
                    to:
                      description: To is the prefix of their copies.
                      type: string
                  required:
                  - from
                  - to
                  type: object
                maxItems: 100
                type: array
              onConflict:
                description: |-
                  OnConflict is the policy for a conflict that no decision settles: local, upstream or fail.
                  By default the local value stays, and the draft is held until someone decides.
                enum:
                - local
                - upstream
                - fail
                type: string
              onFinding:
                description: |-
                  OnFinding is warn, the default, or hold, which leaves a package as it is if its update would break
                  something. The value fail means hold.
                enum:
                - warn
                - hold
                - fail
                type: string
              planOnly:
                description: PlanOnly makes the controller report what it would do,
                  and write no package.
                type: boolean
              porchStrategy:
                description: PorchStrategy leaves the merge to one of Porch's own
                  strategies, which report no conflict.
                enum:
                - resource-merge
                - fast-forward
                - force-delete-replace
                - copy-merge
                type: string
              publishEditsOf:
                description: |-
                  PublishEditsOf names packages whose drafts may be published although they hold edits that
                  someone else made.
                items:
                  type: string
                type: array
              render:
                description: Render says whether to run each package's pipeline after
                  the update. The default is true.
                type: boolean
              repositories:
                description: Repositories limits the targets to these repositories.
                  By default, all of the namespace count.
                items:
                  type: string
                type: array
              strategy:
                description: |-
                  Strategy is merge, replay, fast-forward, force-delete-replace or copy-merge. By default each
                  package's Kptfile chooses, and otherwise it is merge.
                enum:
                - merge
                - replay
                - fast-forward
                - force-delete-replace
                - copy-merge
                type: string
              suspend:
                description: Suspend stops the controller's work on this upgrade.
                type: boolean
              targetFunction:
                description: TargetFunction moves one function to a version in every
                  pipeline that has it.
                properties:
                  image:
                    description: Image is the function's image without a tag, such
                      as "set-namespace".
                    type: string
                  version:
                    description: Version is the tag to move to.
                    type: string
                required:
                - image
                - version
                type: object
              targetPackages:
                description: TargetPackages chooses the packages.
                properties:
                  descendants:
                    description: |-
                      Descendants makes the upgrade a cascade. It goes on to the downstreams of each package that it
                      publishes, level by level, and moves each to its parent's new revision.
                    type: boolean
                  list:
                    description: |-
                      List names packages, as PACKAGE or REPOSITORY/PACKAGE, or revisions, as PACKAGE/vN or by
                      Porch's name for them. A glob such as "eu/*" names packages; "*" does not cross "/".
                    items:
                      type: string
                    minItems: 1
                    type: array
                  parentPackage:
                    description: |-
                      ParentPackage chooses the direct downstreams of a blueprint, named by its directory, as
                      REPO.git/DIR, or like an entry of the list.
                    minLength: 1
                    type: string
                  selector:
                    description: Selector matches the labels of each package's latest
                      revision.
                    properties:
                      matchExpressions:
                        description: MatchExpressions holds further requirements.
                        items:
                          description: LabelRequirement is a demand on one label.
                          properties:
                            key:
                              description: Key is the label's name.
                              type: string
                            operator:
                              description: Operator is In, NotIn, Exists or DoesNotExist.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: Values goes with In and NotIn.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: MatchLabels holds labels that must have these
                          values.
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set exactly one of list, selector and parentPackage
                  rule: '[has(self.list), has(self.selector), has(self.parentPackage)].exists_one(set,
                    set)'
                - message: descendants goes with parentPackage
                  rule: '!has(self.descendants) || !self.descendants || has(self.parentPackage)'
              targetUpstream:
                description: TargetUpstream is the new place of a blueprint that moved,
                  as REPO.git/DIR or REPO//DIR.
                type: string
              targetVersion:
                description: |-
                  TargetVersion is a version of each package's upstream, newer or older, or "latest", or a
                  constraint such as "^1.2", which never moves a package down.
                minLength: 1
                type: string
              variantDrafts:
                description: |-
                  VariantDrafts replaces the files of each upgrade draft that a PackageVariant's controller has
                  made. By default, a package that belongs to a PackageVariant is only previewed.
                type: boolean
              versions:
                description: |-
                  Versions gives some packages another version than targetVersion. The first entry that takes a
                  package counts. Without a targetVersion, a package that no entry takes is skipped.
                items:
                  description: IntendedVersion is the version of some packages, which
                    are chosen in exactly one of two ways.
                  properties:
                    packages:
                      description: Packages names the packages, also by globs.
                      items:
                        type: string
                      type: array
                    selector:
                      description: Selector matches the packages by label.
                      properties:
                        matchExpressions:
                          description: MatchExpressions holds further requirements.
                          items:
                            description: LabelRequirement is a demand on one label.
                            properties:
                              key:
                                description: Key is the label's name.
                                type: string
                              operator:
                                description: Operator is In, NotIn, Exists or DoesNotExist.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: Values goes with In and NotIn.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: MatchLabels holds labels that must have these
                            values.
                          type: object
                      type: object
                    version:
                      description: Version is a release, a constraint or "latest",
                        as for targetVersion.
                      minLength: 1
                      type: string
                  required:
                  - version
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of packages and selector
                    rule: has(self.packages) != has(self.selector)
                maxItems: 100
                minItems: 1
                type: array
              waves:
                description: |-
                  Waves split the rollout. A package is in the first wave that takes it, and those that none
                  takes make up a last wave, named "rest". A wave starts once the one before is published.
                items:
                  description: Wave is a part of the fleet, chosen in exactly one
                    of three ways.
                  properties:
                    gates:
                      description: Gates must all hold, after the soak, before the
                        next wave starts.
                      items:
                        description: ConditionGate holds if a selector finds objects
                          in the cluster, and each has a condition with the wanted
                          status.
                        properties:
                          apiVersion:
                            description: APIVersion is that of the objects, such as
                              kustomize.toolkit.fluxcd.io/v1.
                            type: string
                          condition:
                            description: Condition is the type of an entry in status.conditions,
                              such as Ready.
                            type: string
                          kind:
                            description: Kind is that of the objects, such as Kustomization.
                            type: string
                          namespace:
                            description: Namespace is where the objects are. The default
                              is the upgrade's namespace.
                            type: string
                          selector:
                            description: Selector matches the objects by label. Without
                              one, all objects of the kind count.
                            properties:
                              matchExpressions:
                                description: MatchExpressions holds further requirements.
                                items:
                                  description: LabelRequirement is a demand on one
                                    label.
                                  properties:
                                    key:
                                      description: Key is the label's name.
                                      type: string
                                    operator:
                                      description: Operator is In, NotIn, Exists or
                                        DoesNotExist.
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                      type: string
                                    values:
                                      description: Values goes with In and NotIn.
                                      items:
                                        type: string
                                      type: array
                                  required:
                                  - key
                                  - operator
                                  type: object
                                type: array
                              matchLabels:
                                additionalProperties:
                                  type: string
                                description: MatchLabels holds labels that must have
                                  these values.
                                type: object
                            type: object
                          status:
                            description: 'Status is the status that the condition
                              must have: "True", the default, or "False".'
                            enum:
                            - "True"
                            - "False"
                            type: string
                        required:
                        - apiVersion
                        - condition
                        - kind
                        type: object
                      maxItems: 20
                      type: array
                    name:
                      description: Name is what reports and gates call the wave.
                      type: string
                    packages:
                      description: Packages names its packages, also by globs.
                      items:
                        type: string
                      type: array
                    percent:
                      description: Percent is its share of all targets, rounded up.
                        Every run picks the same ones.
                      format: int32
                      maximum: 100
                      minimum: 1
                      type: integer
                    selector:
                      description: Selector matches its packages by label.
                      properties:
                        matchExpressions:
                          description: MatchExpressions holds further requirements.
                          items:
                            description: LabelRequirement is a demand on one label.
                            properties:
                              key:
                                description: Key is the label's name.
                                type: string
                              operator:
                                description: Operator is In, NotIn, Exists or DoesNotExist.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: Values goes with In and NotIn.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: MatchLabels holds labels that must have these
                            values.
                          type: object
                      type: object
                    soak:
                      description: Soak is how long later waves wait, such as "2h",
                        from when a run first saw this wave published.
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of packages, selector and percent
                    rule: '[has(self.packages), has(self.selector), has(self.percent)].exists_one(set,
                      set)'
                maxItems: 100
                type: array
            required:
            - targetPackages
            type: object
            x-kubernetes-validations:
            - message: set exactly one of targetVersion and targetFunction; versions
                may stand beside targetVersion, or in its place
              rule: (has(self.targetVersion) || has(self.versions)) != has(self.targetFunction)
            - message: porchStrategy cannot go with strategy, onConflict, onFinding,
                decisions, mirrors, targetFunction or variantDrafts
              rule: '!has(self.porchStrategy) || !(has(self.strategy) || has(self.onConflict)
                || has(self.onFinding) || has(self.decisions) || has(self.mirrors)
                || has(self.targetFunction) || has(self.variantDrafts) && self.variantDrafts)'
          status:
            description: Status says how far the upgrade has come.
            properties:
              conditions:
                description: Conditions holds Ready, Reconciling and Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              counts:
                description: Counts holds the number of packages with each outcome.
                properties:
                  conflicted:
                    format: int32
                    type: integer
                  drafted:
                    format: int32
                    type: integer
                  failed:
                    format: int32
                    type: integer
                  held:
                    format: int32
                    type: integer
                  managed:
                    format: int32
                    type: integer
                  pending:
                    format: int32
                    type: integer
                  published:
                    format: int32
                    type: integer
                  skipped:
                    format: int32
                    type: integer
                  total:
                    format: int32
                    type: integer
                  undone:
                    format: int32
                    type: integer
                  upToDate:
                    format: int32
                    type: integer
                  waiting:
                    format: int32
                    type: integer
                required:
                - conflicted
                - drafted
                - failed
                - held
                - managed
                - pending
                - published
                - skipped
                - total
                - undone
                - upToDate
                - waiting
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  the status is about.
                format: int64
                type: integer
              packages:
                description: Packages lists the targets. In a large fleet it lists
                  only those that need attention.
                items:
                  description: PackageStatus says where one package stands, and why.
                  properties:
                    name:
                      description: Name is the package's path, after its repository
                        and a slash where the store has several.
                      type: string
                    reason:
                      description: Reason explains the status, and gives the way on
                        where one is needed.
                      type: string
                    revision:
                      description: Revision names the revision that holds the result,
                        once there is one.
                      type: string
                    status:
                      description: Status is the package's outcome.
                      type: string
                  required:
                  - name
                  - status
                  type: object
                type: array
              unlisted:
                description: Unlisted is the number of targets that are counted but
                  not listed.
                format: int32
                type: integer
              waitingFor:
                description: WaitingFor names the soak or the gate that holds up that
                  wave.
                type: string
              wave:
                description: Wave is the first wave that is not yet published.
                type: string
            required:
            - counts
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
