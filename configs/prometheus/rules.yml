# Tested by rules.test.yml. The runbook links rely on Prometheus serving docs/runbook.md through
# --web.user-assets, as the Compose file sets up.
groups:
  # The monitor has already waited for evidence, so these have no "for". Severity comes with the
  # series. No rule compares a sample's time with the clock, so they hold for replayed history too.
  - name: vanewatch-incidents
    rules:
      # A failed scrape is no repair: keep an instance's incidents open while it is down,
      # and a site's while it is set aside.
      - record: vanewatch:incidents_open:held
        expr: |
          vanewatch_incidents_open
          or (vanewatch:incidents_open:held and on (job, instance) up == 0)
          or (vanewatch:incidents_open:held and on (job, instance, site) vanewatch_notice{site!=""})

      - record: vanewatch:incidents_in_hand:held
        expr: |
          sum without (severity) (vanewatch_incidents_paused)
          or (
            sum without (severity) (vanewatch_incidents_acknowledged)
            >= sum without (severity) (vanewatch_incidents_open)
          )
          or (vanewatch:incidents_in_hand:held and on (job, instance) up == 0)
          or (vanewatch:incidents_in_hand:held and on (job, instance, site) vanewatch_notice{site!=""})

      # Alertmanager sends this to nobody, and holds back the incident's own alert meanwhile. To end
      # that alert here would tell people that the fault is resolved.
      - alert: IncidentInHand
        expr: vanewatch:incidents_in_hand:held
        labels:
          severity: none
        annotations:
          summary: "The {{ $labels.kind }} incident of {{ $labels.turbine }} at {{ $labels.site }} is acknowledged or paused."
          runbook_url: "{{ $externalURL }}/user/runbook.md#incidentinhand"

      - alert: VaneOffset
        expr: vanewatch:incidents_open:held{kind="offset"}
        annotations:
          summary: >-
            The direction of {{ $labels.turbine }} at {{ $labels.site }} is offset
            {{- with printf "vanewatch_turbine_offset_degrees{site=%q,turbine=%q}" $labels.site $labels.turbine | query }}
            by {{ . | first | value | printf "%+.0f" }} degrees{{ end }}.
          runbook_url: "{{ $externalURL }}/user/runbook.md#vaneoffset"

      - alert: VaneDrift
        expr: vanewatch:incidents_open:held{kind="drift"}
        annotations:
          summary: "The direction of {{ $labels.turbine }} at {{ $labels.site }} is drifting from its neighbours'."
          runbook_url: "{{ $externalURL }}/user/runbook.md#vanedrift"

      - alert: VaneStuck
        expr: vanewatch:incidents_open:held{kind="stuck"}
        annotations:
          summary: >-
            The direction of
            {{ if eq $labels.turbine "_site" }}several turbines{{ else }}{{ $labels.turbine }}{{ end }} at {{ $labels.site }}
            no longer follows the wind.
          runbook_url: "{{ $externalURL }}/user/runbook.md#vanestuck"

      - alert: VaneErratic
        expr: vanewatch:incidents_open:held{kind="erratic"}
        annotations:
          summary: "The direction of {{ $labels.turbine }} at {{ $labels.site }} scatters far more than it did."
          runbook_url: "{{ $externalURL }}/user/runbook.md#vaneerratic"

      - alert: VaneSpikes
        expr: vanewatch:incidents_open:held{kind="spikes"}
        annotations:
          summary: "The direction of {{ $labels.turbine }} at {{ $labels.site }} keeps jumping for single samples."
          runbook_url: "{{ $externalURL }}/user/runbook.md#vanespikes"

      - alert: VaneSpeedBias
        expr: vanewatch:incidents_open:held{kind="speed_bias"}
        annotations:
          summary: "The direction of {{ $labels.turbine }} at {{ $labels.site }} is off at some wind speeds."
          runbook_url: "{{ $externalURL }}/user/runbook.md#vanespeedbias"

      - alert: VaneNorth
        expr: vanewatch:incidents_open:held{kind="north"}
        annotations:
          summary: >-
            The direction of {{ $labels.turbine }} at {{ $labels.site }} is off true north
            {{- with printf "vanewatch_turbine_north_error_degrees{site=%q,turbine=%q}" $labels.site $labels.turbine | query }}
            by {{ . | first | value | printf "%+.0f" }} degrees{{ end }}.
          runbook_url: "{{ $externalURL }}/user/runbook.md#vanenorth"

      - alert: VaneMisaligned
        expr: vanewatch:incidents_open:held{kind="misalignment"}
        annotations:
          summary: >-
            The vane of {{ $labels.turbine }} at {{ $labels.site }} is off the angle of most power
            {{- with printf "vanewatch_turbine_vane_error_degrees{site=%q,turbine=%q}" $labels.site $labels.turbine | query }}
            by {{ . | first | value | printf "%+.0f" }} degrees{{ end }}.
          runbook_url: "{{ $externalURL }}/user/runbook.md#vanemisaligned"

      - alert: AnemometerFault
        expr: vanewatch:incidents_open:held{kind="anemometer"}
        annotations:
          summary: "The wind speed of {{ $labels.turbine }} at {{ $labels.site }} is dead, frozen or off by a factor."
          runbook_url: "{{ $externalURL }}/user/runbook.md#anemometerfault"

      - alert: YawError
        expr: vanewatch:incidents_open:held{kind="yaw_error"}
        annotations:
          summary: "The nacelle of {{ $labels.turbine }} at {{ $labels.site }} does not face the wind that its vane reports."
          runbook_url: "{{ $externalURL }}/user/runbook.md#yawerror"

      - alert: SensorsIced
        expr: vanewatch:incidents_open:held{kind="icing"}
        annotations:
          summary: >-
            The wind sensors of
            {{ if eq $labels.turbine "_site" }}several turbines{{ else }}{{ $labels.turbine }}{{ end }} at {{ $labels.site }}
            are iced.
          runbook_url: "{{ $externalURL }}/user/runbook.md#sensorsiced"

      - alert: ClockShifted
        expr: vanewatch:incidents_open:held{kind="clock"}
        annotations:
          summary: "The times of {{ $labels.turbine }} at {{ $labels.site }} are shifted against its neighbours'."
          runbook_url: "{{ $externalURL }}/user/runbook.md#clockshifted"

      - alert: DirectionAveraging
        expr: vanewatch:incidents_open:held{kind="averaging"}
        annotations:
          summary: "The SCADA at {{ $labels.site }} takes a plain mean of degrees across north."
          runbook_url: "{{ $externalURL }}/user/runbook.md#directionaveraging"

      - alert: Unwatched
        expr: vanewatch:incidents_open:held{kind="unwatched"}
        annotations:
          summary: >-
            Data arrives from
            {{ if eq $labels.turbine "_site" }}several turbines{{ else }}{{ $labels.turbine }}{{ end }} at {{ $labels.site }},
            but none of it can be judged.
          runbook_url: "{{ $externalURL }}/user/runbook.md#unwatched"

      - alert: TurbineSilent
        expr: vanewatch:incidents_open:held{kind="silent", turbine!="_site"}
        annotations:
          summary: "{{ $labels.turbine }} at {{ $labels.site }} sends no usable data."
          runbook_url: "{{ $externalURL }}/user/runbook.md#turbinesilent"

      - alert: SiteSilent
        expr: vanewatch:incidents_open:held{kind="silent", turbine="_site"}
        annotations:
          summary: "No usable data arrives from {{ $labels.site }}."
          runbook_url: "{{ $externalURL }}/user/runbook.md#sitesilent"

  - name: vanewatch-service
    rules:
      - alert: VanewatchDown
        expr: up{job="vanewatch"} == 0 or absent(up{job="vanewatch"})
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "The monitor {{ with $labels.instance }}at {{ . }} {{ end }}cannot be scraped."
          runbook_url: "{{ $externalURL }}/user/runbook.md#vanewatchdown"

      - alert: VanewatchUnhealthy
        expr: vanewatch_healthy == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The monitor at {{ $labels.instance }} fails its health check."
          runbook_url: "{{ $externalURL }}/user/runbook.md#vanewatchunhealthy"

      - alert: VanewatchDisconnected
        expr: vanewatch_broker_connected == 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "The monitor at {{ $labels.instance }} has no connection to its broker."
          runbook_url: "{{ $externalURL }}/user/runbook.md#vanewatchdisconnected"

      - alert: VanewatchLagging
        expr: vanewatch_lag_seconds > 60
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The monitor at {{ $labels.instance }} is {{ $value | humanizeDuration }} behind."
          runbook_url: "{{ $externalURL }}/user/runbook.md#vanewatchlagging"

      # Duplicates and old retained messages are normal after a reconnect. The window spans
      # several 10-minute samples.
      - alert: VanewatchRejecting
        expr: |
          sum by (job, instance) (rate(vanewatch_rejected_total{reason!~"duplicate|old_retained"}[30m]))
          / (
            sum by (job, instance) (rate(vanewatch_rejected_total{reason!~"duplicate|old_retained"}[30m]))
            + sum by (job, instance) (rate(vanewatch_samples_total[30m]))
          ) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The monitor at {{ $labels.instance }} rejects {{ $value | humanizePercentage }} of its input."
          runbook_url: "{{ $externalURL }}/user/runbook.md#vanewatchrejecting"

      - alert: VanewatchOutboxStuck
        expr: vanewatch_outbox_messages > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The monitor at {{ $labels.instance }} holds {{ $value }} undelivered messages."
          runbook_url: "{{ $externalURL }}/user/runbook.md#vanewatchoutboxstuck"

      - alert: VanewatchSiteSetAside
        expr: vanewatch_notice{kind=~"site_set_aside|site_not_shown"}
        labels:
          severity: critical
        annotations:
          summary: "A fault in the monitor at {{ $labels.instance }} has taken out {{ $labels.site }}."
          runbook_url: "{{ $externalURL }}/user/runbook.md#vanewatchsitesetaside"

      - alert: VanewatchLostSamples
        expr: vanewatch_notice{kind=~"session_lost|message_too_large|too_late"}
        labels:
          severity: warning
        annotations:
          summary: "Samples have not reached the monitor at {{ $labels.instance }} ({{ $labels.kind }})."
          runbook_url: "{{ $externalURL }}/user/runbook.md#vanewatchlostsamples"

      - alert: VanewatchCannotNotify
        expr: vanewatch_notification_failing == 1
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "The monitor at {{ $labels.instance }} cannot send notifications to {{ $labels.channel }}."
          runbook_url: "{{ $externalURL }}/user/runbook.md#vanewatchcannotnotify"

      - alert: BrokerDroppingMessages
        expr: vanewatch_notice{kind="broker_dropped"}
        labels:
          severity: warning
        annotations:
          summary: "The broker of {{ $labels.instance }} has dropped messages."
          runbook_url: "{{ $externalURL }}/user/runbook.md#brokerdroppingmessages"
