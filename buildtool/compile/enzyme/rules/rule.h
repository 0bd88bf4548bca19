// What the files of built-in rules share. They include no other header, and are compiled for a
// GPU's calling convention whatever the target is, because that one passes every value as it is.
//
// A function __buildtool_NAME has a rule if these three stand beside it. Enzyme calls them in its
// place, with each pointer followed by the pointer to its derivatives.
//   __buildtool_NAME__forward   runs in reverse mode's forward pass, and keeps no tape.
//   __buildtool_NAME__reverse   also gets the result's derivative, and returns its numbers'.
//   __buildtool_NAME__tangent   is forward mode, where each number is followed by its derivative.
#pragma once

#define RULE extern "C" __attribute__((nothrow))
#define TOGETHER RULE __attribute__((convergent))
#define LENT __attribute__((noescape))

// Expands a macro for each type of number, with the suffix that the type gives to names.
#define FOR_BOTH_TYPES(MACRO) MACRO(float, f32) MACRO(double, f64)

template <class T> struct One { T a; };
template <class T> struct Two { T a, b; };
template <class T> struct Three { T a, b, c; };
template <class T> struct Four { T a, b, c, d; };
