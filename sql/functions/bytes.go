package functions

import (
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"math/bits"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func byteFunctions() []*Function {
	digest := func(name string, start func() hash.Hash) *Function {
		return contextual1(name, bytea, bytea, func(c *Call, data []byte) ([]byte, error) {
			h := start()
			h.Write(data)
			return h.Sum(c.scratch()), nil
		}).infallible()
	}
	return []*Function{
		digest("sha224", sha256.New224),
		digest("sha256", sha256.New),
		digest("sha384", sha512.New384),
		digest("sha512", sha512.New),
		total1("bit_count", bytea, bigint, func(data []byte) (count int64) {
			for _, b := range data {
				count += int64(bits.OnesCount8(b))
			}
			return count
		}),
		partial2("get_byte", bytea, integer, integer, func(data []byte, i int64) (int64, error) {
			if err := checkIndex(i, len(data)); err != nil {
				return 0, err
			}
			return int64(data[i]), nil
		}),
		partial2("get_bit", bytea, bigint, integer, func(data []byte, i int64) (int64, error) {
			if err := checkIndex(i, 8*len(data)); err != nil {
				return 0, err
			}
			return int64(data[i/8] >> (i % 8) & 1), nil
		}),
		contextual3("set_byte", bytea, integer, integer, bytea, setByte),
		contextual3("set_bit", bytea, bigint, integer, bytea, setBit),
	}
}

func checkIndex(i int64, length int) error {
	if i < 0 || i >= int64(length) {
		return sqlerr.New(sqlerr.ArraySubscriptError, "index %d out of valid range, 0..%d", i, length-1)
	}
	return nil
}

func setByte(c *Call, data []byte, i, value int64) ([]byte, error) {
	if err := checkIndex(i, len(data)); err != nil {
		return nil, err
	}
	changed := append(c.scratch(), data...)
	changed[i] = byte(value)
	return changed, nil
}

func setBit(c *Call, data []byte, i, value int64) ([]byte, error) {
	if err := checkIndex(i, 8*len(data)); err != nil {
		return nil, err
	}
	if value != 0 && value != 1 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "new bit must be 0 or 1")
	}
	return setByte(c, data, i/8, int64(data[i/8])&^(1<<(i%8))|value<<(i%8))
}
