image: web:1
cpu: 100m
