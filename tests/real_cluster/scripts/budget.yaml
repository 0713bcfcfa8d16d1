name: a budget allows evictions down to its minimum
steps:
  - {create: pod/a, seconds: 0}
  - {create: pod/b, seconds: 0}
  - {create: pod/c, with: {spec: {containers: [{name: main, image: never-ready}]}}}
  - {create: pdb/web, with: {spec: {minAvailable: 1}}}
  - {evict: pod/a}
  - {evict: pod/b}
---
name: a budget in percent counts by the scale of the workload
steps:
  - {create: deploy/web, with: {spec: {replicas: 5}}}
  - {create: pdb/web, with: {spec: {maxUnavailable: 30%}}}
  - {setImage: deploy/web, with: never-ready}
  - {patch: pdb/web, with: {spec: {maxUnavailable: null, minAvailable: 50%}}}
---
name: a budget recovers when an evicted pod is replaced
steps:
  - {create: pdb/web, with: {spec: {maxUnavailable: 1}}}
  # A real controller that misses the pod's end takes its successor to be disrupted for two minutes.
  - {create: sts/web, with: {spec: {template: {spec: {containers: [{name: main, image: one, lifecycle: {preStop: {sleep: {seconds: 5}}}}]}}}}}
  - {evict: pod/web-1}
