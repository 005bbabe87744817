route:
  receiver: webhook
  group_by: [alertname]
  group_wait: 30s
  repeat_interval: 12h

receivers:
  # For mail, Slack or a pager, add its `*_configs` here.
  - name: webhook
    webhook_configs:
      - url_file: /alertmanager/webhook-url  # written from ALERT_WEBHOOK_URL
