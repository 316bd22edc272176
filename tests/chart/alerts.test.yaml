# For `promtool test rules`. Each alert fires for the namespace "bad", and not for its near miss in "good".
rule_files: [../../helm/cairn/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'cairn_ready{namespace="bad", component="memory"}', values: 1x10 stale}
      - {series: 'cairn_ready{namespace="good", component="memory", instance="a"}', values: 1x10 stale}
      - {series: 'cairn_ready{namespace="good", component="memory", instance="b"}', values: 1x30}
    alert_rule_test:
      - alertname: CairnServiceDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: critical, component: memory}
            exp_annotations:
              summary: No replica of memory is ready.
              runbook: docs/runbook.md#cairnservicedown
  - interval: 1m
    input_series:
      - {series: 'cairn_rpc_sent_total{namespace="bad", method="Search", code="ok"}', values: 0+80x30}
      - {series: 'cairn_rpc_sent_total{namespace="bad", method="Search", code="unavailable"}', values: 0+20x30}
      - {series: 'cairn_rpc_sent_total{namespace="good", method="Search", code="ok"}', values: 0+99x30}
      - {series: 'cairn_rpc_sent_total{namespace="good", method="Search", code="unavailable"}', values: 0+1x30}
      - {series: 'cairn_rpc_sent_total{namespace="good", method="EmbedQuery", code="unavailable"}', values: 0+99x30}
    alert_rule_test:
      - alertname: CairnCallsFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: critical}
            exp_annotations:
              summary: More than 5% of calls end as unavailable.
              runbook: docs/runbook.md#cairncallsfailing
  - interval: 1m
    input_series:
      - {series: 'cairn_bugs_total{namespace="bad"}', values: 0x25 1x5}
      - {series: 'cairn_bugs_total{namespace="good"}', values: 0 1x30}
    alert_rule_test:
      - alertname: CairnInternalErrors
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations:
              summary: Cairn hit a bug.
              runbook: docs/runbook.md#cairninternalerrors
  - interval: 1m
    input_series:
      - {series: 'cairn_db_unavailable_total{namespace="bad"}', values: 0+9x30}
      - {series: 'cairn_db_unavailable_total{namespace="good"}', values: 0x28 9x2}
    alert_rule_test:
      - alertname: CairnDatabaseUnavailable
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: critical}
            exp_annotations:
              summary: PostgreSQL is not answering.
              runbook: docs/runbook.md#cairndatabaseunavailable
  - interval: 1m
    input_series:
      - {series: 'cairn_db_pool_wait_seconds_bucket{namespace="bad", role="search", le="0.1"}', values: 0+50x30}
      - {series: 'cairn_db_pool_wait_seconds_bucket{namespace="bad", role="search", le="1.0"}', values: 0+100x30}
      - {series: 'cairn_db_pool_wait_seconds_bucket{namespace="bad", role="search", le="+Inf"}', values: 0+100x30}
      - {series: 'cairn_db_pool_wait_seconds_bucket{namespace="good", role="search", le="0.1"}', values: 0+99x30}
      - {series: 'cairn_db_pool_wait_seconds_bucket{namespace="good", role="search", le="1.0"}', values: 0+100x30}
      - {series: 'cairn_db_pool_wait_seconds_bucket{namespace="good", role="search", le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - alertname: CairnPoolExhausted
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning, role: search}
            exp_annotations:
              summary: Calls to search wait for a database connection.
              runbook: docs/runbook.md#cairnpoolexhausted
  - interval: 1m
    input_series:
      - {series: 'cairn_rpc_served_seconds_bucket{namespace="bad", method="Search", le="1.0"}', values: 0+50x30}
      - {series: 'cairn_rpc_served_seconds_bucket{namespace="bad", method="Search", le="2.5"}', values: 0+100x30}
      - {series: 'cairn_rpc_served_seconds_bucket{namespace="bad", method="Search", le="+Inf"}', values: 0+100x30}
      - {series: 'cairn_rpc_served_seconds_bucket{namespace="good", method="Search", le="1.0"}', values: 0+99x30}
      - {series: 'cairn_rpc_served_seconds_bucket{namespace="good", method="Search", le="2.5"}', values: 0+100x30}
      - {series: 'cairn_rpc_served_seconds_bucket{namespace="good", method="Search", le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - alertname: CairnSearchSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations:
              summary: One search in twenty takes more than a second.
              runbook: docs/runbook.md#cairnsearchslow
  - interval: 1m
    input_series:
      - {series: 'cairn_degraded_searches_total{namespace="bad"}', values: 0+50x30}
      - {series: 'cairn_rpc_served_total{namespace="bad", method="Search", code="ok"}', values: 0+100x30}
      - {series: 'cairn_degraded_searches_total{namespace="good"}', values: 0+5x30}
      - {series: 'cairn_rpc_served_total{namespace="good", method="Search", code="ok"}', values: 0+100x30}
    alert_rule_test:
      - alertname: CairnSearchDegraded
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations:
              summary: More than a quarter of searches run degraded.
              runbook: docs/runbook.md#cairnsearchdegraded
  - interval: 1m
    input_series:
      - {series: 'cairn_backlog_age_seconds{namespace="bad", queue="outbox"}', values: 0+60x30}
      - {series: 'cairn_backlog_age_seconds{namespace="good", queue="outbox"}', values: 1x30}
    alert_rule_test:
      - alertname: CairnOutboxStuck
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations:
              summary: Events are not leaving the outbox.
              runbook: docs/runbook.md#cairnoutboxstuck
  - interval: 1m
    input_series:
      - {series: 'cairn_backlog_age_seconds{namespace="bad", queue="mirror"}', values: 0+60x30}
      - {series: 'cairn_backlog_age_seconds{namespace="good", queue="embedder"}', values: 20x30}
      - {series: 'cairn_backlog_age_seconds{namespace="good", queue="reviews"}', values: 9000x30}
    alert_rule_test:
      - alertname: CairnConsumerLagging
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning, queue: mirror}
            exp_annotations:
              summary: The mirror is more than five minutes behind.
              runbook: docs/runbook.md#cairnconsumerlagging
  - interval: 1m
    input_series:
      - {series: 'cairn_backlog_age_seconds{namespace="bad", queue="notifier"}', values: 4000x30}
      - {series: 'cairn_backlog_age_seconds{namespace="good", queue="notifier"}', values: 900x30}
    alert_rule_test:
      - alertname: CairnDeliveriesLate
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations:
              summary: A webhook is more than an hour behind.
              runbook: docs/runbook.md#cairndeliverieslate
  - interval: 1m
    input_series:
      - {series: 'cairn_backlog{namespace="bad", queue="failing_mail"}', values: 1x30}
      - {series: 'cairn_backlog{namespace="good", queue="stopped_webhooks"}', values: 1x20 0x10}
    alert_rule_test:
      - alertname: CairnDeliveriesStopped
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, queue: failing_mail, severity: warning}
            exp_annotations:
              summary: A webhook has stopped, or the mail server is failing.
              runbook: docs/runbook.md#cairndeliveriesstopped
  - interval: 1m
    input_series:
      - {series: 'cairn_backlog_age_seconds{namespace="bad", queue="erasure"}', values: 30000x30}
      - {series: 'cairn_backlog_age_seconds{namespace="good", queue="erasure"}', values: 4000x30}
    alert_rule_test:
      - alertname: CairnErasureLate
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations:
              summary: Text that was deleted six hours ago is still stored.
              runbook: docs/runbook.md#cairnerasurelate
  - interval: 1m
    input_series:
      - {series: 'cairn_backlog{namespace="bad", queue="stopped_mirrors"}', values: 1x30}
      - {series: 'cairn_backlog{namespace="good", queue="stopped_mirrors"}', values: 1x20 0x10}
    alert_rule_test:
      - alertname: CairnMirrorStopped
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations:
              summary: A mirror has stopped, and waits for the operator.
              runbook: docs/runbook.md#cairnmirrorstopped
  - interval: 1m
    input_series:
      - {series: 'cairn_backlog{namespace="bad", queue="dead_letters"}', values: 1x30}
      - {series: 'cairn_backlog{namespace="good", queue="dead_letters"}', values: 1x20 0x10}
    alert_rule_test:
      - alertname: CairnDeadLetters
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations:
              summary: A consumer gave up on a memory.
              runbook: docs/runbook.md#cairndeadletters
  - interval: 1m
    input_series:
      - {series: 'cairn_backlog_age_seconds{namespace="bad", queue="reviews"}', values: 1300000+60x90}
      - {series: 'cairn_backlog_age_seconds{namespace="good", queue="reviews"}', values: 86400+60x90}
    alert_rule_test:
      - alertname: CairnReviewsWaiting
        eval_time: 90m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: info}
            exp_annotations:
              summary: A review has been open for two weeks.
              runbook: docs/runbook.md#cairnreviewswaiting
  - interval: 1m
    input_series:
      - {series: 'cairn_certificate_expiry_timestamp_seconds{namespace="bad", component="search"}', values: 86400x30}
      - {series: 'cairn_certificate_expiry_timestamp_seconds{namespace="good", component="search"}', values: 86400x20 7776000x10}
    alert_rule_test:
      - alertname: CairnCertificateExpiring
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning, component: search}
            exp_annotations:
              summary: The certificate of search expires within a week.
              runbook: docs/runbook.md#cairncertificateexpiring
  - interval: 1m
    input_series:
      - {series: 'cairn_rpc_served_total{namespace="bad", code="wrong_certificate"}', values: 0x25 3x5}
      - {series: 'cairn_rpc_served_total{namespace="good", code="forbidden"}', values: 0+3x30}
    alert_rule_test:
      - alertname: CairnCallerRefused
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations:
              summary: A service was called with a certificate that it does not accept.
              runbook: docs/runbook.md#cairncallerrefused
