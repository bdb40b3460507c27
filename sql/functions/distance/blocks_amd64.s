#include "textflag.h"

// Each of these adds the terms of the block at an offset from SI and DI to an accumulator.

#define PRODUCT(at, sum) \
	VMOVUPS at(SI), Y12 \
	VMULPS  at(DI), Y12, Y12 \
	VADDPS  Y12, sum, sum

#define SQUARED_DIFFERENCE(at, sum) \
	VMOVUPS at(SI), Y12 \
	VSUBPS  at(DI), Y12, Y12 \
	VMULPS  Y12, Y12, Y12 \
	VADDPS  Y12, sum, sum

// Y13 has every bit but the signs.
#define ABSOLUTE_DIFFERENCE(at, sum) \
	VMOVUPS at(SI), Y12 \
	VSUBPS  at(DI), Y12, Y12 \
	VANDPS  Y13, Y12, Y12 \
	VADDPS  Y12, sum, sum

#define THREE_PRODUCTS(at, ab, aa, bb) \
	VMOVUPS at(SI), Y12 \
	VMOVUPS at(DI), Y13 \
	VMULPS  Y12, Y13, Y14 \
	VMULPS  Y12, Y12, Y12 \
	VMULPS  Y13, Y13, Y13 \
	VADDPS  Y14, ab, ab \
	VADDPS  Y12, aa, aa \
	VADDPS  Y13, bb, bb

#define CLEAR(first, second, third, fourth) \
	VXORPS first, first, first \
	VXORPS second, second, second \
	VXORPS third, third, third \
	VXORPS fourth, fourth, fourth

#define ADVANCE(size) \
	ADDQ $size, SI \
	ADDQ $size, DI \
	SUBQ $size, CX

// Leaves the sum of four accumulators in X12.
#define TOTAL(first, second, third, fourth) \
	VADDPS       third, first, first \
	VADDPS       fourth, second, second \
	VADDPS       second, first, Y12 \
	VEXTRACTF128 $1, Y12, X13 \
	VADDPS       X13, X12, X12 \
	VMOVHLPS     X12, X12, X13 \
	VADDPS       X13, X12, X12 \
	VMOVSHDUP    X12, X13 \
	VADDSS       X13, X12, X12

// Is sumPortably for the CX bytes at SI and DI, with the result in X12.
#define SUM(TERM) \
	CLEAR(Y0, Y1, Y2, Y3) \
	JMP  strides \
stride: \
	TERM(0, Y0) \
	TERM(32, Y1) \
	TERM(64, Y2) \
	TERM(96, Y3) \
	ADVANCE(128) \
strides: \
	CMPQ CX, $128 \
	JGE  stride \
	JMP  blocks \
block: \
	TERM(0, Y0) \
	ADVANCE(32) \
blocks: \
	CMPQ CX, $32 \
	JGE  block \
	TOTAL(Y0, Y1, Y2, Y3)

// func dotAVX2(a, b []byte) float32
TEXT ·dotAVX2(SB), NOSPLIT, $0-52
	MOVQ   a_base+0(FP), SI
	MOVQ   a_len+8(FP), CX
	MOVQ   b_base+24(FP), DI
	SUM(PRODUCT)
	VMOVSS X12, ret+48(FP)
	VZEROUPPER
	RET

// func squaredL2AVX2(a, b []byte) float32
TEXT ·squaredL2AVX2(SB), NOSPLIT, $0-52
	MOVQ   a_base+0(FP), SI
	MOVQ   a_len+8(FP), CX
	MOVQ   b_base+24(FP), DI
	SUM(SQUARED_DIFFERENCE)
	VMOVSS X12, ret+48(FP)
	VZEROUPPER
	RET

// func l1AVX2(a, b []byte) float32
TEXT ·l1AVX2(SB), NOSPLIT, $0-52
	MOVQ     a_base+0(FP), SI
	MOVQ     a_len+8(FP), CX
	MOVQ     b_base+24(FP), DI
	VPCMPEQD Y13, Y13, Y13
	VPSRLD   $1, Y13, Y13
	SUM(ABSOLUTE_DIFFERENCE)
	VMOVSS   X12, ret+48(FP)
	VZEROUPPER
	RET

// func cosineAVX2(a, b []byte) (ab, aa, bb float32)
TEXT ·cosineAVX2(SB), NOSPLIT, $0-60
	MOVQ a_base+0(FP), SI
	MOVQ a_len+8(FP), CX
	MOVQ b_base+24(FP), DI
	CLEAR(Y0, Y1, Y2, Y3)
	CLEAR(Y4, Y5, Y6, Y7)
	CLEAR(Y8, Y9, Y10, Y11)
	JMP  strides

stride:
	THREE_PRODUCTS(0, Y0, Y4, Y8)
	THREE_PRODUCTS(32, Y1, Y5, Y9)
	THREE_PRODUCTS(64, Y2, Y6, Y10)
	THREE_PRODUCTS(96, Y3, Y7, Y11)
	ADVANCE(128)

strides:
	CMPQ CX, $128
	JGE  stride
	JMP  blocks

block:
	THREE_PRODUCTS(0, Y0, Y4, Y8)
	ADVANCE(32)

blocks:
	CMPQ   CX, $32
	JGE    block
	TOTAL(Y0, Y1, Y2, Y3)
	VMOVSS X12, ab+48(FP)
	TOTAL(Y4, Y5, Y6, Y7)
	VMOVSS X12, aa+52(FP)
	TOTAL(Y8, Y9, Y10, Y11)
	VMOVSS X12, bb+56(FP)
	VZEROUPPER
	RET
