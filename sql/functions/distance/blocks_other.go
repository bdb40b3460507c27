//go:build !amd64

package distance

var dotBlocks, squaredL2Blocks, l1Blocks, cosineBlocks = dotPortably, squaredL2Portably, l1Portably, cosinePortably
