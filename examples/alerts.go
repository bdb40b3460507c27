package examples

import _ "embed" // For go:embed.

// AlertsSQL creates the sources and the view of the alerts example, unless they exist.
//
//go:embed alerts/alerts.sql
var AlertsSQL string

// AlertsThresholds is the example's thresholds.csv.
//
//go:embed alerts/thresholds.csv
var AlertsThresholds string
