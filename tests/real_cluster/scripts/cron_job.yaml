name: a CronJob runs a Job each minute and keeps as many as it is told to
slow: true
steps:
  - {create: cronjob/tick, with: {spec: {successfulJobsHistoryLimit: 1}}, seconds: 70}
  - {wait: null}
---
name: a CronJob that replaces deletes the Job that still runs
slow: true
steps:
  - create: cronjob/tick
    with: {spec: {concurrencyPolicy: Replace, jobTemplate: {spec: {template: {spec: {containers: [{name: main, image: runs}]}}}}}}
    seconds: 70
  - {wait: null}
---
name: a CronJob that forbids overlap catches up once its Job is gone
slow: true
steps:
  - create: cronjob/tick
    with: {spec: {concurrencyPolicy: Forbid, jobTemplate: {spec: {template: {spec: {containers: [{name: main, image: runs}]}}}}}}
    seconds: 130
  - {delete: jobs, with: Background}
---
name: a suspended CronJob does nothing
steps:
  - {create: cronjob/tick, with: {spec: {suspend: true}}, seconds: 130}
