package functions

import (
	"fmt"

	"github.com/freshet-db/freshet/sql/types"
)

func compareDegrees(o *oracle) {
	var angles, ratios []string
	for i := -50; i <= 50; i++ {
		angles, ratios = append(angles, fmt.Sprint(float64(i)*7.5)), append(ratios, fmt.Sprint(float64(i)/50))
	}
	for _, name := range list("sind|cosd|tand|cotd") {
		o.compareByName(name, kinds(types.Float8), cross(angles))
	}
	for _, name := range list("asind|acosd|atand") {
		o.compareByName(name, kinds(types.Float8), cross(ratios))
	}
}
