name: a Job runs its pods one after another
order: [Created, Finished]
steps:
  - {create: job/task, with: {spec: {completions: 3}}}
---
name: a Job runs pods side by side, and no more than it needs
steps:
  - {create: job/task, with: {spec: {completions: 5, parallelism: 3}}}
  - {create: job/queue, with: {spec: {parallelism: 2}}}
---
name: an indexed Job runs each index once
steps:
  - {create: job/task, with: {spec: {completions: 4, parallelism: 2, completionMode: Indexed}}}
---
name: a Job fails after its backoff limit
order: [Created, Finished]
steps:
  - {create: job/task, with: {spec: {backoffLimit: 1, template: {spec: {containers: [{name: main, image: fails}]}}}}}
---
name: a Job counts restarts against its backoff limit
steps:
  # The real controller forgets the verdict if its write conflicts and the pod has stopped by then.
  - create: job/task
    with:
      spec:
        backoffLimit: 1
        template: {spec: {restartPolicy: OnFailure, containers: [{name: main, image: fails, lifecycle: {preStop: {sleep: {seconds: 10}}}}]}}
---
name: a Job fails at its deadline
steps:
  - {create: job/task, with: {spec: {activeDeadlineSeconds: 4, template: {spec: {containers: [{name: main, image: runs}]}}}}}
---
name: a Job is suspended, resumed and narrowed
steps:
  - {create: job/task, with: {spec: {suspend: true, parallelism: 3, template: {spec: {containers: [{name: main, image: runs}]}}}}}
  - {patch: job/task, with: {spec: {suspend: false}}}
  - {patch: job/task, with: {spec: {parallelism: 1}}}
  - {patch: job/task, with: {spec: {suspend: true}}}
---
name: a finished Job goes after its time to live
steps:
  - {create: job/task, with: {spec: {ttlSecondsAfterFinished: 2}}}
---
name: a Job counts a deleted pod as failed and replaces it
steps:
  - {create: job/task, with: {spec: {template: {spec: {containers: [{name: main, image: runs}]}}}}}
  - {delete: pods}
  - {delete: job/task}
---
name: a Job fails at once on an exit code that its policy names
steps:
  - create: job/task
    with:
      spec:
        podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [1]}}]}
        template: {spec: {containers: [{name: main, image: fails}]}}
---
name: a Job does not count an eviction that its policy ignores
steps:
  - create: job/task
    with:
      spec:
        backoffLimit: 0
        podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
        template: {spec: {containers: [{name: main, image: runs}]}}
  - {evict: pods}
---
name: an indexed Job gives up on each index by itself
steps:
  - create: job/task
    with:
      spec:
        completionMode: Indexed
        completions: 2
        parallelism: 2
        backoffLimitPerIndex: 1
        template: {spec: {containers: [{name: main, image: fails}]}}
