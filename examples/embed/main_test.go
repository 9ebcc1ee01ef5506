package main

func Example() {
	main()
	// Output:
	// As Porch's updater:
	// conflict at settings.yaml:7: ConfigMap settings: data.memory: kept 512Mi, upstream has 256Mi
	// apiVersion: v1
	// kind: ConfigMap
	// metadata:
	//   name: settings
	// data:
	//   image: web:2
	//   memory: 512Mi
	//
	// As kpt's updater:
	// conflict at settings.yaml:7: ConfigMap settings: data.memory: kept 512Mi, upstream has 256Mi
	// apiVersion: v1
	// kind: ConfigMap
	// metadata:
	//   name: settings
	// data:
	//   image: web:2
	//   memory: 512Mi
}
