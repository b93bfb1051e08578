// The ftz float mode on x86-64, for C and C++.
//
// The processor has one switch for flushing both float32 and float64, and a GPU flushes only the
// first. So threads run with the switch on, and assembler macros turn it off around each float64
// instruction. The prefix in braces keeps a macro from calling itself.
#pragma once

__asm__(
    ".pushsection .rodata\n"
    ".balign 4\n"
    ".Lreside_keep: .long 0x1f80\n"
    ".Lreside_flush: .long 0x9fc0\n"
    ".popsection\n"
    ".macro reside_unflushed name\n"
    "  .macro \\name operands:vararg\n"
    "    ldmxcsr .Lreside_keep(%rip)\n"
    "    {load} \\name \\operands\n"
    "    ldmxcsr .Lreside_flush(%rip)\n"
    "  .endm\n"
    ".endm\n"
    ".irp name, add, sub, mul, div, sqrt, min, max, round, cmpeq, cmplt, cmple, cmpneq, cmpnlt, "
    "cmpnle\n"
    "  reside_unflushed \\name\\()sd\n"
    "  reside_unflushed \\name\\()pd\n"
    ".endr\n"
    "reside_unflushed vfmadd231sd\n"
    "reside_unflushed comisd\n"
    "reside_unflushed ucomisd\n");

/// The control word with the switch on.
#define RESIDE_FLUSHING 0x9fc0
