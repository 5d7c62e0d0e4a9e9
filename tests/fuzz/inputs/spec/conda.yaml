entrypoint: echo hi
resources: &r {cpus: 2}
metadata: {<<: *r}
runtime_env:
  conda:
    dependencies: [python=3.9, {pip: [a]}]
