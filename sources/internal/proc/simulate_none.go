//go:build !(linux && simulatemacos)

package proc

// applySimulation returns system unchanged without the simulatemacos build tag.
func applySimulation(system native) System { return system }
