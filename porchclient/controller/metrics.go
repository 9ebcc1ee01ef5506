package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/regraft/regraft/update/bulk"
)

var packagesGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
	Name: "regraft_upgrade_packages",
	Help: "Number of an upgrade's packages that have a status.",
}, []string{"namespace", "upgrade", "status"})

func recordCounts(upgrade types.NamespacedName, counts bulk.Counts) {
	for status, count := range map[bulk.Outcome]int32{
		bulk.Pending: counts.Pending, bulk.Conflicted: counts.Conflicted, bulk.Waiting: counts.Waiting,
		bulk.Drafted: counts.Drafted, bulk.Held: counts.Held, bulk.Published: counts.Published,
		bulk.UpToDate: counts.UpToDate, bulk.Managed: counts.Managed, bulk.Skipped: counts.Skipped, bulk.Failed: counts.Failed,
	} {
		packagesGauge.WithLabelValues(upgrade.Namespace, upgrade.Name, string(status)).Set(float64(count))
	}
}

func forgetCounts(upgrade types.NamespacedName) {
	packagesGauge.DeletePartialMatch(prometheus.Labels{"namespace": upgrade.Namespace, "upgrade": upgrade.Name})
}
