package functions

// #include <math.h>
import "C"

import "math"

// Each function here is scaled by its value at a well-known angle, so that
// sind(30), tand(45) and acosd(0.5) are exact, as in PostgreSQL.

func degreeFunctions() []*Function {
	within := func(name string, limit float64, f func(float64) float64) *Function {
		return partial1(name, float8, float8, func(x float64) (float64, error) {
			if math.Abs(x) > limit {
				return 0, errInputRange
			}
			return f(x), nil
		})
	}
	periodic := func(name string, f func(sine, cosine, sineSign, cosineSign float64) float64) *Function {
		return within(name, math.MaxFloat64, func(x float64) float64 {
			angle, sineSign, cosineSign := firstQuadrant(x)
			return f(sineOfDegrees(angle), cosineOfDegrees(angle), sineSign, cosineSign)
		})
	}
	tan45, cot45 := sineOfDegrees(45)/cosineOfDegrees(45), cosineOfDegrees(45)/sineOfDegrees(45)
	atan1 := float64(C.atan(1))
	return []*Function{
		periodic("sind", func(sine, _, sign, _ float64) float64 { return sign * sine }),
		periodic("cosd", func(_, cosine, _, sign float64) float64 { return sign * cosine }),
		periodic("tand", func(sine, cosine, a, b float64) float64 { return unsignedZero(a * b * (sine / cosine / tan45)) }),
		periodic("cotd", func(sine, cosine, a, b float64) float64 { return unsignedZero(a * b * (cosine / sine / cot45)) }),
		within("asind", 1, func(x float64) float64 {
			sine, _ := inverseDegrees(math.Abs(x))
			return math.Copysign(sine, x)
		}),
		within("acosd", 1, func(x float64) float64 {
			sine, cosine := inverseDegrees(math.Abs(x))
			if x < 0 {
				return 90 + sine
			}
			return cosine
		}),
		total1("atand", float8, float8, func(x float64) float64 { return float64(C.atan(C.double(x))) / atan1 * 45 }),
		total2("atan2d", float8, float8, float8, func(y, x float64) float64 {
			return float64(C.atan2(C.double(y), C.double(x))) / atan1 * 45
		}),
	}
}

func unsignedZero(x float64) float64 {
	if x == 0 {
		return 0
	}
	return x
}

// firstQuadrant reflects an angle into 0 to 90 degrees.
func firstQuadrant(x float64) (angle, sineSign, cosineSign float64) {
	angle, sineSign, cosineSign = math.Mod(x, 360), 1, 1
	if angle < 0 {
		angle, sineSign = -angle, -1
	}
	if angle > 180 {
		angle, sineSign = 360-angle, -sineSign
	}
	if angle > 90 {
		angle, cosineSign = 180-angle, -1
	}
	return angle, sineSign, cosineSign
}

func rawSine(degrees float64) float64 { return float64(C.sin(C.double(degrees * radiansPerDegree))) }
func rawVersine(degrees float64) float64 {
	return 1 - float64(C.cos(C.double(degrees*radiansPerDegree)))
}

var (
	sine30, versine60  = rawSine(30), rawVersine(60)
	asinHalf, acosHalf = float64(C.asin(0.5)), float64(C.acos(0.5))
)

func sineOfDegrees(angle float64) float64 {
	if angle <= 30 {
		return rawSine(angle) / sine30 / 2
	}
	return 1 - rawVersine(90-angle)/versine60/2
}

func cosineOfDegrees(angle float64) float64 {
	if angle <= 60 {
		return 1 - rawVersine(angle)/versine60/2
	}
	return rawSine(90-angle) / sine30 / 2
}

// inverseDegrees returns the angles whose sine and cosine are x, which is from 0 to 1.
func inverseDegrees(x float64) (ofSine, ofCosine float64) {
	if x <= 0.5 {
		ofSine = float64(float64(C.asin(C.double(x))) / asinHalf * 30)
		return ofSine, 90 - ofSine
	}
	ofCosine = float64(float64(C.acos(C.double(x))) / acosHalf * 60)
	return 90 - ofCosine, ofCosine
}
