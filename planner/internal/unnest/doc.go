// Package unnest turns subqueries in expressions, and LATERAL ones, into joins.
//
// There is one general method. The distinct values that the outer rows give a
// subquery's parameters are its domain. The domain is joined in beneath the
// subquery's operators, which then work for all of the values at once
// (domain.go), and the outer rows are joined with the outcome (value.go).
// semi_join.go has a cheaper plan for the commonest conditions. The same method
// threads the round through a recursion (recursion.go), and a comparison with the
// clock is a kind of subquery (threshold.go).
//
// Subqueries are unnested from the inside out, so the parameters of one further
// out count as constants until its turn comes. Start reading at unnest.go.
package unnest
