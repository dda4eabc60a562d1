// Command capture records running agents as a fixture that tests can replay:
//
//	capture OUT DIRECTORY...
//
// It copies each DIRECTORY of $HOME. Run it only with a scratch home, in a process namespace of its own.
package main

import (
	"log"
	"os"

	"agentsview/sources/sourcetest"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: capture OUT DIRECTORY...")
	}
	err := sourcetest.Capture(os.Args[1], os.Getenv("HOME"), os.Args[2:])
	if err != nil {
		log.Fatal(err)
	}
}
