// Testfn is a KRM function for the tests of the exec and container runtimes.
// What it does is the "do" of its configuration.
package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

type object = map[string]any

func main() {
	// With a log to write, it stands in for docker.
	if name := os.Getenv("TESTFN_LOG"); name != "" {
		log, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			panic(err)
		}
		fmt.Fprintln(log, strings.Join(os.Args[1:], " "))
		if os.Args[1] == "kill" {
			return
		}
	}
	var list struct {
		Items  []object
		Config struct{ Data map[string]string } `yaml:"functionConfig"`
	}
	if err := yaml.NewDecoder(os.Stdin).Decode(&list); err != nil {
		panic(err)
	}
	output := object{"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": list.Items}
	status := 0
	switch list.Config.Data["do"] {
	case "describe":
		for _, item := range list.Items {
			if item["kind"] == "ConfigMap" {
				item["data"].(object)["seen"] = describe()
			}
		}
	case "reject":
		output["results"] = []object{{
			"message": "replicas must be odd", "severity": "error", "field": object{"path": "data.replicas"},
			"resourceRef": object{"apiVersion": "v1", "kind": "ConfigMap", "name": "settings"},
		}}
		fmt.Fprintln(os.Stderr, "1 violation")
		status = 1
	case "warn":
		output["results"] = object{"name": "older-form", "items": []object{{"message": "take care", "severity": "warn", "file": object{"path": "app.yaml"}}}}
	case "hang":
		time.Sleep(time.Minute)
	case "chatter":
		fmt.Println("hello")
		return
	case "exit":
		fmt.Fprintln(os.Stderr, "no access to https://user:hunter2@example.com")
		status, _ = strconv.Atoi(list.Config.Data["status"])
		os.Exit(status)
	case "hello":
		fmt.Fprintln(os.Stderr, "hello")
	case "nothing":
		return
	}
	// JSON loses comments, order and spelling, as many real functions do.
	if err := json.NewEncoder(os.Stdout).Encode(output); err != nil {
		panic(err)
	}
	os.Exit(status)
}

// describe says what the function can see of its surroundings.
func describe() string {
	facts := []string{"args=" + strings.Join(os.Args[1:], "|"), "uid=" + strconv.Itoa(os.Getuid()), "env=" + os.Getenv("TESTFN")}
	interfaces, _ := net.Interfaces()
	for _, device := range interfaces {
		if device.Flags&net.FlagUp != 0 && device.Flags&net.FlagLoopback == 0 {
			return strings.Join(append(facts, "networked"), " ")
		}
	}
	return strings.Join(facts, " ")
}
