package console

import (
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// requestMetrics count requests by their route's pattern, of which there are few.
type requestMetrics struct {
	answered *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func newRequestMetrics() *requestMetrics {
	return &requestMetrics{
		prometheus.NewCounterVec(prometheus.CounterOpts{Name: "freshet_http_requests_total", Help: "HTTP requests that have ended."}, []string{"route", "status"}),
		prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "freshet_http_request_duration_seconds", Help: "How long HTTP requests took, other than subscriptions.",
			Buckets: []float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60},
		}, []string{"route"}),
	}
}

// observed counts and logs each request. The URL's query is not logged, since it may hold SQL.
func (s *Server) observed(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, recorded := time.Now(), &statusRecorder{w, http.StatusOK}
		next.ServeHTTP(recorded, r)
		took, route := time.Since(began), r.Pattern
		switch route {
		case "", "/":
			route = "unknown"
		case pagePattern:
			route = "/"
		}
		s.requests.answered.WithLabelValues(route, strconv.Itoa(recorded.status)).Inc()
		if !strings.HasPrefix(route, "/v1/subscribe") {
			s.requests.duration.WithLabelValues(route).Observe(took.Seconds())
		}
		s.options.Logger.LogAttrs(r.Context(), slog.LevelDebug, "http request", slog.String("method", r.Method), slog.String("path", r.URL.Path),
			slog.Int("status", recorded.status), slog.Float64("seconds", took.Seconds()), slog.String("client", r.RemoteAddr))
	})
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

// Unwrap is for http.ResponseController.
func (r *statusRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
