# Each alert has an entry of the same name in docs/runbook.md. `namespace` keeps installations apart, and may be absent.
groups:
  - name: cairn
    rules:
      - alert: CairnServiceDown
        # A service counts from the first time it is scraped, so one that is not deployed stays quiet.
        expr: |
          max by (namespace, component) (max_over_time(cairn_ready[1d]))
          unless max by (namespace, component) (cairn_ready) == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.component }} is ready."
          runbook: docs/runbook.md#cairnservicedown
      - alert: CairnCallsFailing
        # Search answers without the embedder, and CairnSearchDegraded tells of that.
        expr: |
          sum by (namespace) (rate(cairn_rpc_sent_total{code="unavailable", method!~"EmbedQuery.*|Rerank"}[5m]))
          / sum by (namespace) (rate(cairn_rpc_sent_total{method!~"EmbedQuery.*|Rerank"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: More than 5% of calls end as unavailable.
          runbook: docs/runbook.md#cairncallsfailing
      - alert: CairnInternalErrors
        expr: sum by (namespace) (increase(cairn_bugs_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Cairn hit a bug.
          runbook: docs/runbook.md#cairninternalerrors
      - alert: CairnDatabaseUnavailable
        expr: sum by (namespace) (rate(cairn_db_unavailable_total[2m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: PostgreSQL is not answering.
          runbook: docs/runbook.md#cairndatabaseunavailable
      - alert: CairnPoolExhausted
        expr: |
          histogram_quantile(0.95, sum by (namespace, role, le) (rate(cairn_db_pool_wait_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Calls to {{ $labels.role }} wait for a database connection."
          runbook: docs/runbook.md#cairnpoolexhausted
      - alert: CairnSearchSlow
        expr: |
          histogram_quantile(0.95, sum by (namespace, le) (rate(cairn_rpc_served_seconds_bucket{method="Search"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One search in twenty takes more than a second.
          runbook: docs/runbook.md#cairnsearchslow
      - alert: CairnSearchDegraded
        expr: |
          sum by (namespace) (rate(cairn_degraded_searches_total[5m]))
          / sum by (namespace) (rate(cairn_rpc_served_total{method="Search", code="ok"}[5m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than a quarter of searches run degraded.
          runbook: docs/runbook.md#cairnsearchdegraded
      - alert: CairnOutboxStuck
        expr: max by (namespace) (cairn_backlog_age_seconds{queue="outbox"}) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Events are not leaving the outbox.
          runbook: docs/runbook.md#cairnoutboxstuck
      - alert: CairnConsumerLagging
        expr: max by (namespace, queue) (cairn_backlog_age_seconds{queue=~"embedder|mirror"}) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.queue }} is more than five minutes behind."
          runbook: docs/runbook.md#cairnconsumerlagging
      - alert: CairnDeliveriesLate
        expr: max by (namespace) (cairn_backlog_age_seconds{queue="notifier"}) > 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A webhook is more than an hour behind.
          runbook: docs/runbook.md#cairndeliverieslate
      - alert: CairnDeliveriesStopped
        expr: max by (namespace, queue) (cairn_backlog{queue=~"stopped_webhooks|failing_mail"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A webhook has stopped, or the mail server is failing.
          runbook: docs/runbook.md#cairndeliveriesstopped
      - alert: CairnErasureLate
        expr: max by (namespace) (cairn_backlog_age_seconds{queue="erasure"}) > 6 * 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Text that was deleted six hours ago is still stored.
          runbook: docs/runbook.md#cairnerasurelate
      - alert: CairnMirrorStopped
        expr: max by (namespace) (cairn_backlog{queue="stopped_mirrors"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A mirror has stopped, and waits for the operator.
          runbook: docs/runbook.md#cairnmirrorstopped
      - alert: CairnDeadLetters
        expr: max by (namespace) (cairn_backlog{queue="dead_letters"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A consumer gave up on a memory.
          runbook: docs/runbook.md#cairndeadletters
      - alert: CairnReviewsWaiting
        expr: max by (namespace) (cairn_backlog_age_seconds{queue="reviews"}) > 14 * 86400
        for: 1h
        labels: {severity: info}
        annotations:
          summary: A review has been open for two weeks.
          runbook: docs/runbook.md#cairnreviewswaiting
      - alert: CairnCertificateExpiring
        expr: min by (namespace, component) (cairn_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.component }} expires within a week."
          runbook: docs/runbook.md#cairncertificateexpiring
      - alert: CairnCallerRefused
        expr: sum by (namespace) (increase(cairn_rpc_served_total{code="wrong_certificate"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A service was called with a certificate that it does not accept.
          runbook: docs/runbook.md#cairncallerrefused
