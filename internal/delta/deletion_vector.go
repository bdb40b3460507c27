package delta

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"path"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// DeletionVector says where to find the numbers of a file's deleted rows.
type DeletionVector struct {
	// Storage is i for inline, u for a file named by a UUID, or p for a path.
	Storage     string `json:"storageType" parquet:"storageType"`
	Location    string `json:"pathOrInlineDv" parquet:"pathOrInlineDv"`
	Offset      *int32 `json:"offset,omitempty" parquet:"offset,optional"`
	Size        int32  `json:"sizeInBytes" parquet:"sizeInBytes"`
	Cardinality int64  `json:"cardinality" parquet:"cardinality"`
}

// ID tells a file's deletion vectors apart. It is empty for none.
func (v *DeletionVector) ID() string {
	switch {
	case v == nil:
		return ""
	case v.Offset == nil:
		return v.Storage + v.Location
	}
	return fmt.Sprintf("%s%s@%d", v.Storage, v.Location, *v.Offset)
}

// deletedRows returns the numbers, from 0, of the rows that are no longer in a file, or nil.
func (t *Table) deletedRows(ctx context.Context, add *Add) (*roaring64.Bitmap, error) {
	v := add.DeletionVector
	if v == nil {
		return nil, nil
	}
	var rows *roaring64.Bitmap
	encoded, err := t.readVector(ctx, v)
	if err == nil {
		rows, err = decodeBitmap(encoded, v.Cardinality)
	}
	if err != nil && !errors.As(err, new(*sqlerr.Error)) {
		err = sqlerr.New(sqlerr.DataCorrupted, "the deletion vector of %s is damaged: %v", t.Address(add.Path), err)
	}
	return rows, err
}

func (t *Table) readVector(ctx context.Context, v *DeletionVector) (_ []byte, err error) {
	const uuidLength = 20
	name := v.Location
	switch cut := len(name) - uuidLength; {
	case v.Size < 0:
		return nil, errors.New("its size is negative")
	case v.Storage == "i":
		encoded, err := decodeZ85(v.Location)
		return encoded[:min(int(v.Size), len(encoded))], err
	case v.Storage == "u" && cut >= 0:
		id, err := decodeZ85(name[cut:])
		if err != nil {
			return nil, err
		}
		name = path.Join(name[:cut], "deletion_vector_"+formatUUID(id)+".bin")
	case v.Storage != "p":
		return nil, fmt.Errorf("%q is no location of the storage type %q", name, v.Storage)
	}
	if name, err = t.Name(name); err != nil {
		return nil, err
	}
	object, err := t.open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return readStoredVector(object, object.Info().Size, v)
}

// readStoredVector reads from a file that has a version byte, and then each
// vector between its length and its checksum.
func readStoredVector(file io.ReaderAt, size int64, v *DeletionVector) ([]byte, error) {
	offset := int64(1)
	if v.Offset != nil {
		offset = max(int64(*v.Offset), offset)
	}
	if offset+int64(v.Size)+8 > size {
		return nil, errors.New("its file is too short")
	}
	version, framed := make([]byte, 1), make([]byte, int(v.Size)+8)
	for at, buffer := range map[int64][]byte{0: version, offset: framed} {
		if n, err := file.ReadAt(buffer, at); n < len(buffer) {
			return nil, storeError(err)
		}
	}
	encoded := framed[4 : len(framed)-4]
	switch {
	case version[0] != 1:
		return nil, fmt.Errorf("its file has the version %d", version[0])
	case binary.BigEndian.Uint32(framed) != uint32(v.Size):
		return nil, errors.New("its size is not the one in the log")
	case binary.BigEndian.Uint32(framed[len(framed)-4:]) != crc32.ChecksumIEEE(encoded):
		return nil, errors.New("its checksum is wrong")
	}
	return encoded, nil
}

// portableMagic begins a bitmap in Roaring's portable 64-bit format.
const portableMagic = 1681511377

func decodeBitmap(encoded []byte, cardinality int64) (*roaring64.Bitmap, error) {
	if len(encoded) < 4 || binary.LittleEndian.Uint32(encoded) != portableMagic {
		return nil, errors.New("it is not a portable Roaring bitmap")
	}
	rows := roaring64.New()
	if _, err := rows.ReadFrom(bytes.NewReader(encoded[4:])); err != nil {
		return nil, err
	}
	if err := rows.Validate(); err != nil {
		return nil, err
	}
	if count := rows.GetCardinality(); count != uint64(cardinality) {
		return nil, fmt.Errorf("it has %d rows, and the log says %d", count, cardinality)
	}
	return rows, nil
}

const z85Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

var errNotZ85 = errors.New("it is not in Z85")

// decodeZ85 reads four big-endian bytes from each five digits.
func decodeZ85(text string) (decoded []byte, _ error) {
	if len(text)%5 != 0 {
		return nil, errNotZ85
	}
	for ; text != ""; text = text[5:] {
		var word uint64
		for i := range 5 {
			digit := strings.IndexByte(z85Digits, text[i])
			if word = word*85 + uint64(digit); digit < 0 || word > math.MaxUint32 {
				return nil, errNotZ85
			}
		}
		decoded = binary.BigEndian.AppendUint32(decoded, uint32(word))
	}
	return decoded, nil
}
