package types

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"
)

func TestSmallDecimalsAgreeWithBigOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() (small, wide Decimal) {
		coefficient := int64(random.Uint64()) >> random.IntN(64)
		if random.IntN(20) == 0 {
			coefficient = math.MinInt64
		}
		scale := random.Int32N(22)
		return Decimal{Small: coefficient, Scale: scale}, Decimal{Big: big.NewInt(coefficient), Scale: scale}
	}
	results := func(a, b Decimal) (all [8]string) {
		quotient, _ := a.Div(b)
		remainder, _ := a.Mod(b)
		whole, _ := a.Quo(b)
		for i, d := range []Decimal{a.Add(b), a.Sub(b), a.Mul(b), quotient, remainder, whole, a.Round(b.Scale - 3), {Small: int64(a.Cmp(b))}} {
			all[i] = d.String()
		}
		return all
	}
	for range 20_000 {
		a, wideA := pick()
		b, wideB := pick()
		if got, want := results(a, b), results(wideA, wideB); got != want {
			t.Fatalf("%s and %s:\n got %v\nwant %v", a, b, got, want)
		}
	}
}

func TestValidateKeepsPostgresLimits(t *testing.T) {
	largest := NewDecimal(PowerOfTen(MaxIntegerDigits), 0).Sub(Decimal{Small: 1})
	if err := largest.Validate(); err != nil {
		t.Error(err)
	}
	if largest.Add(Decimal{Small: 1}).Validate() == nil {
		t.Error("a numeric of 131073 digits is valid")
	}
}

func TestDividedSpansSpillDownward(t *testing.T) {
	got, err := Span{Months: 1, Days: 1}.Div(4)
	if err != nil || got.String() != "7 days 18:00:00" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestCalendarAgreesWithGo(t *testing.T) {
	for days := int64(-JulianEpoch); days < 1_000_000; days += 13 {
		year, month, day := time.Date(2000, 1, 1+int(days), 0, 0, 0, 0, time.UTC).Date()
		want := Civil{int64(year), int64(month), int64(day)}
		if CivilOf(days) != want || want.Days() != days || !want.Valid() {
			t.Fatalf("day %d is %v, want %v", days, CivilOf(days), want)
		}
	}
}
