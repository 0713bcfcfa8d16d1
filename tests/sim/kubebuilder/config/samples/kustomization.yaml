resources: [web_v1_web.yaml]
