#include "textflag.h"

// Stores the offset of AX's lowest bit, and clears it. Without one, what is stored is never counted.
#define TAKE(at) \
	TZCNTQ AX, DX \
	ADDL   BX, DX \
	MOVL   DX, at(R9) \
	BLSRQ  AX, AX

// Sets the bits of mask for the marks among the 32 bytes of a register.
#define CLASSIFY(bytes, mask) \
	VPOR      bytes, Y3, Y3 \
	VPCMPEQB  bytes, Y0, Y6 \
	VPCMPEQB  bytes, Y1, Y7 \
	VPOR      Y6, Y7, Y6 \
	VPMINUB   bytes, Y2, Y7 \
	VPCMPEQB  bytes, Y7, Y7 \
	VPOR      Y6, Y7, Y6 \
	VPMOVMSKB Y6, mask

// Offsets are stored eight at a time, since a branch for each would be mispredicted.
// That stays within marks, which has a place for each of a stride's 64 bytes.
//
// func findAVX2(marks []uint32, data []byte, a, b byte) (count int, high bool)
TEXT ·findAVX2(SB), NOSPLIT, $0-65
	MOVQ         marks_base+0(FP), DI
	MOVQ         data_base+24(FP), SI
	MOVQ         data_len+32(FP), CX
	MOVBLZX      a+48(FP), AX
	VMOVD        AX, X0
	VPBROADCASTB X0, Y0
	MOVBLZX      b+49(FP), AX
	VMOVD        AX, X1
	VPBROADCASTB X1, Y1
	MOVL         $13, AX
	VMOVD        AX, X2
	VPBROADCASTB X2, Y2
	VPXOR        Y3, Y3, Y3
	XORL         BX, BX
	XORL         R8, R8
	JMP          next

stride:
	VMOVDQU (SI)(BX*1), Y4
	VMOVDQU 32(SI)(BX*1), Y5
	CLASSIFY(Y4, AX)
	CLASSIFY(Y5, DX)
	SHLQ    $32, DX
	ORQ     DX, AX
	LEAQ    (DI)(R8*4), R9
	POPCNTQ AX, DX
	ADDQ    DX, R8

eight:
	TAKE(0)
	TAKE(4)
	TAKE(8)
	TAKE(12)
	TAKE(16)
	TAKE(20)
	TAKE(24)
	TAKE(28)
	LEAQ 32(R9), R9
	JNE  eight
	ADDQ $64, BX

next:
	CMPQ      BX, CX
	JLT       stride
	VPMOVMSKB Y3, AX
	VZEROUPPER
	MOVQ      R8, count+56(FP)
	TESTL     AX, AX
	SETNE     high+64(FP)
	RET
