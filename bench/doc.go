// Command bench measures Freshet beside a baseline in the same run, checks the
// answers, and prints each figure with its target. docs/performance.md has the
// method. It exits with 1 only if a benchmark cannot run or an answer is wrong.
package main
