route:
  receiver: operators
  # One message for each site. Alerts about the monitor have no site, and form a group of their own.
  group_by: [site]
  group_wait: 30s
  group_interval: 5m
  # A vane waits for a site visit, so a daily reminder is enough.
  repeat_interval: 24h
  routes:
    - matchers: ['alertname="IncidentInHand"']
      receiver: nobody

inhibit_rules:
  # `vanewatch ack` and `vanewatch pause`.
  - source_matchers: ['alertname="IncidentInHand"']
    target_matchers: ['alertname!="IncidentInHand"']
    equal: [site, turbine, kind]
  # While a whole site is silent, nothing new is known about its turbines.
  - source_matchers: ['alertname="SiteSilent"']
    target_matchers: ['alertname!="SiteSilent"', 'site=~".+"']
    equal: [site]

receivers:
  - name: nobody
  # As shipped, alerts show in Alertmanager's own page and go nowhere else.
  - name: operators
    # webhook_configs:
    #   - url: https://example.com/hooks/vanewatch
    #     send_resolved: true
    # email_configs:
    #   - to: operations@example.com
    #     from: vanewatch@example.com
    #     smarthost: smtp.example.com:587
    #     auth_username: vanewatch
    #     auth_password_file: /etc/alertmanager/smtp-password
    #     send_resolved: true
