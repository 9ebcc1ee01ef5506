package providers

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector/skew"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
)

// Packages is an [Upgrader] for providers that are kept as packages in a directory tree. Each step
// is an ordinary update, so every instance keeps its own settings. It never touches a cluster.
type Packages struct {
	// Dir is searched at any depth for packages that [skew.ProviderOf] can read.
	Dir string
	// Engine computes the updates, with the strategy that each Kptfile names. Only Prepare needs it.
	Engine *update.Engine
	// Options, if set, returns the options for the package in dir, such as its guardrails.
	Options func(dir string) ([]update.Option, error)
	// OnWritten, if set, is called after each step, with the update's conflicts and warnings.
	OnWritten func(step skew.Step, dir string, result *update.Result)
}

// instance is a provider, and the package that it is kept as.
type instance struct {
	skew.Provider
	dir      string
	upstream regraft.Ref
}

// Inventory returns the providers in Dir. It changes nothing.
func (p Packages) Inventory(ctx context.Context) ([]skew.Provider, error) {
	instances, err := p.findInstances(ctx)
	return inventoryOf(instances), err
}

func inventoryOf(instances []instance) []skew.Provider {
	var inventory []skew.Provider
	for _, instance := range instances {
		inventory = append(inventory, instance.Provider)
	}
	return inventory
}

// Upstreams returns where each provider in Dir comes from, as [NewPlanner] takes it.
func (p Packages) Upstreams(ctx context.Context) (map[string]regraft.Ref, error) {
	instances, err := p.findInstances(ctx)
	if err != nil {
		return nil, err
	}
	upstreams := map[string]regraft.Ref{}
	for _, instance := range instances {
		if other, known := upstreams[instance.Name]; known && !other.SamePackage(instance.upstream) {
			return nil, fmt.Errorf("%s: the provider %s comes from %s, and elsewhere from %s; set regraft/provider-name to tell them apart",
				instance.dir, instance.Name, instance.upstream, other)
		}
		upstreams[instance.Name] = instance.upstream
	}
	return upstreams, nil
}

// Prepare computes every update in memory. Like any load, it recovers a write that was interrupted.
func (p Packages) Prepare(ctx context.Context, steps []skew.Step) ([]PreparedStep, error) {
	if p.Engine == nil {
		return nil, errors.New("providers.Packages has no Engine")
	}
	ctx = update.Batch(ctx)
	instances, err := p.findInstances(ctx)
	if err != nil {
		return nil, err
	}
	contents, byID := make([]*regraft.Package, len(instances)), map[string]int{}
	for i, instance := range instances {
		if contents[i], err = localdir.Load(ctx, instance.dir); err != nil {
			return nil, err
		}
		byID[instance.ID()] = i
	}
	var prepared []PreparedStep
	for _, step := range steps {
		at, known := byID[step.Provider]
		if !known {
			return nil, fmt.Errorf("the provider %s is %w in %s", step.Provider, regraft.ErrNotFound, p.Dir)
		}
		dir := instances[at].dir
		result, err := p.computeUpdate(ctx, instances[at], contents[at], step)
		if err != nil {
			return nil, fmt.Errorf("%s to %s: %w", dir, step.To, err)
		}
		if instances[at], err = instanceIn(dir, result.Package); err != nil {
			return nil, fmt.Errorf("after the update to %s: %w", step.To, err)
		}
		contents[at] = result.Package
		prepared = append(prepared, func(ctx context.Context) error {
			err := localdir.Write(ctx, dir, result.Before, result.Package)
			if err == nil && p.OnWritten != nil {
				p.OnWritten(step, dir, result)
			}
			return err
		})
	}
	// A release may change what an instance watches.
	if _, err := skew.Groups(inventoryOf(instances)); err != nil {
		return nil, fmt.Errorf("after the updates: %w", err)
	}
	return prepared, nil
}

func (p Packages) computeUpdate(ctx context.Context, instance instance, content *regraft.Package, step skew.Step) (result *update.Result, err error) {
	var opts []update.Option
	if p.Options != nil {
		if opts, err = p.Options(instance.dir); err != nil {
			return nil, err
		}
	}
	target := instance.upstream
	target.Version = step.To
	return p.Engine.Update(ctx, update.Revision{Content: content}, target, nil, opts...)
}

func (p Packages) findInstances(ctx context.Context) ([]instance, error) {
	instances, err := instancesBelow(ctx, p.Dir)
	switch {
	case err != nil:
		return nil, fmt.Errorf("looking for providers in %s: %w", p.Dir, err)
	case len(instances) == 0:
		return nil, fmt.Errorf("providers are %w in %s: no Kptfile there has the annotation regraft/contract", regraft.ErrNotFound, p.Dir)
	}
	return instances, nil
}

func instancesBelow(ctx context.Context, dir string) ([]instance, error) {
	packages, err := localdir.Find(ctx, dir)
	if err != nil {
		return nil, err
	}
	var instances []instance
	for _, found := range packages {
		if found.Nested {
			continue
		}
		pkg, _, err := localdir.Peek(ctx, found.Dir)
		if err != nil {
			return nil, err
		}
		held, err := instancesIn(found.Dir, pkg)
		if err != nil {
			return nil, err
		}
		instances = append(instances, held...)
	}
	return instances, nil
}

// instancesIn returns the providers among a package and its subpackages.
func instancesIn(dir string, pkg *regraft.Package) ([]instance, error) {
	var instances []instance
	for name := range pkg.All() {
		if path.Base(name) != regraft.KptfileName {
			continue
		}
		found, err := instanceIn(filepath.Join(dir, path.Dir(name)), pkg.Sub(path.Dir(name)))
		if errors.Is(err, regraft.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, other := range instances {
			if contains(other.dir, found.dir) || contains(found.dir, other.dir) {
				return nil, fmt.Errorf("one of the providers %s and %s lies inside the other; keep them side by side", other.dir, found.dir)
			}
		}
		instances = append(instances, found)
	}
	return instances, nil
}

func contains(outer, inner string) bool {
	relative, err := filepath.Rel(outer, inner)
	return err == nil && filepath.IsLocal(relative)
}

func instanceIn(dir string, pkg *regraft.Package) (instance, error) {
	kptfile, err := pkg.Kptfile()
	if err != nil {
		return instance{}, fmt.Errorf("%s: %w", dir, err)
	}
	provider, err := skew.ProviderOf(kptfile)
	if err != nil {
		return instance{}, fmt.Errorf("%s: %w", dir, err)
	}
	return instance{Provider: provider, dir: dir, upstream: kptfile.Lock.Ref}, nil
}
