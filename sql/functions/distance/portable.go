package distance

// A stride is one block for each of four accumulators.
const strideSize = 4 * blockSize

// sumPortably adds a term for each pair of elements. There are 32 running sums, one
// for each place in a stride. Blocks after the last stride go to the first eight.
// Then the upper half of the sums is added to the lower, until one is left.
func sumPortably(a, b []byte, term func(x, y float32) float32) float32 {
	var sums [strideSize / elementSize]float32
	for len(a) > 0 {
		size := strideSize
		if len(a) < strideSize {
			size = blockSize
		}
		for i := range size / elementSize {
			sums[i] += term(element(a, i*elementSize), element(b, i*elementSize))
		}
		a, b = a[size:], b[size:]
	}
	for half := len(sums) / 2; half > 0; half /= 2 {
		for i := range half {
			sums[i] += sums[half+i]
		}
	}
	return sums[0]
}

func dotPortably(a, b []byte) float32 { return sumPortably(a, b, product) }

func squaredL2Portably(a, b []byte) float32 { return sumPortably(a, b, squaredDifference) }

func l1Portably(a, b []byte) float32 { return sumPortably(a, b, absoluteDifference) }

func cosinePortably(a, b []byte) (ab, aa, bb float32) {
	return dotPortably(a, b), dotPortably(a, a), dotPortably(b, b)
}
