package distance

import "math"

// Metric is a measure by which the nearer of two vectors has the lower value. It is spelled as its operator, and is stored so.
type Metric string

// The metrics.
const (
	Euclidean      Metric = "<->"
	NegatedProduct Metric = "<#>"
	Angular        Metric = "<=>"
	Taxicab        Metric = "<+>"
)

var metricsByName = map[string]Metric{
	string(Euclidean): Euclidean, "l2_distance": Euclidean, string(NegatedProduct): NegatedProduct,
	string(Angular): Angular, "cosine_distance": Angular, string(Taxicab): Taxicab, "l1_distance": Taxicab,
}

// MetricOf returns the metric that an operator or a function of two vectors computes, or nothing.
func MetricOf(name string) Metric { return metricsByName[name] }

// Between is what the metric's operator gives.
func (m Metric) Between(a, b []byte) float64 {
	switch m {
	case Euclidean:
		return math.Sqrt(float64(SquaredL2(a, b)))
	case NegatedProduct:
		return -float64(Dot(a, b))
	case Angular:
		return Cosine(a, b)
	}
	return float64(L1(a, b))
}
