package gitconfig_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/regraft/regraft/update/gitrepo/gitconfig"
)

func ExampleSetup_Access() {
	// These variables stand in for a line of ~/.gitconfig.
	for name, value := range map[string]string{
		"GIT_CONFIG_COUNT":   "1",
		"GIT_CONFIG_KEY_0":   "url.https://git.example.com/platform/.insteadOf",
		"GIT_CONFIG_VALUE_0": "platform:",
	} {
		_ = os.Setenv(name, value)
		defer os.Unsetenv(name)
	}

	var user gitconfig.Setup
	access, err := user.Access(context.Background(), "platform:blueprints.git")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(access.URL)
	// Output: https://git.example.com/platform/blueprints.git
}
