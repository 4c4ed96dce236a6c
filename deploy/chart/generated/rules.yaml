# Written by `cargo xtask generate`.
bitflow:
  everywhere:
    - {"apiGroups":[""],"resources":["pods"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]}
    - {"apiGroups":[""],"resources":["configmaps","nodes"],"verbs":["get","list","watch"]}
    - {"apiGroups":[""],"resources":["pods/finalizers"],"verbs":["update"]}
    - {"apiGroups":["bitflow.com"],"resources":["bitflow-sources"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":["bitflow.com"],"resources":["bitflow-steps"],"verbs":["get","list","patch","watch"]}
    - {"apiGroups":["bitflow.com"],"resources":["bitflow-sources/status","bitflow-steps/status"],"verbs":["patch","update"]}
    - {"apiGroups":["bitflow.com"],"resources":["bitflow-sources/finalizers","bitflow-steps/finalizers"],"verbs":["update"]}
  clusterScoped:
    - {"apiGroups":[""],"resources":["nodes"],"verbs":["get","list","watch"]}
  namespaced:
    - {"apiGroups":[""],"resources":["pods"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]}
    - {"apiGroups":[""],"resources":["configmaps"],"verbs":["get","list","watch"]}
    - {"apiGroups":[""],"resources":["pods/finalizers"],"verbs":["update"]}
    - {"apiGroups":["bitflow.com"],"resources":["bitflow-sources"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":["bitflow.com"],"resources":["bitflow-steps"],"verbs":["get","list","patch","watch"]}
    - {"apiGroups":["bitflow.com"],"resources":["bitflow-sources/status","bitflow-steps/status"],"verbs":["patch","update"]}
    - {"apiGroups":["bitflow.com"],"resources":["bitflow-sources/finalizers","bitflow-steps/finalizers"],"verbs":["update"]}
caddy-lb:
  everywhere:
    - {"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]}
    - {"apiGroups":[""],"resources":["pods","services"],"verbs":["get","list","patch","watch"]}
  namespaced:
    - {"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]}
    - {"apiGroups":[""],"resources":["pods","services"],"verbs":["get","list","patch","watch"]}
nifi:
  everywhere:
    - {"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]}
    - {"apiGroups":[""],"resources":["secrets","services"],"verbs":["delete"]}
    - {"apiGroups":[""],"resources":["persistentvolumeclaims","pods"],"verbs":["delete","get","list","patch","watch"]}
    - {"apiGroups":["nifi.konpyutaika.com"],"resources":["nificlusters"],"verbs":["get","list","watch"]}
    - {"apiGroups":["nifi.konpyutaika.com"],"resources":["nificlusters/status"],"verbs":["patch","update"]}
    - {"apiGroups":["nifi.konpyutaika.com"],"resources":["nificlusters/finalizers"],"verbs":["update"]}
  namespaced:
    - {"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]}
    - {"apiGroups":[""],"resources":["secrets","services"],"verbs":["delete"]}
    - {"apiGroups":[""],"resources":["persistentvolumeclaims","pods"],"verbs":["delete","get","list","patch","watch"]}
    - {"apiGroups":["nifi.konpyutaika.com"],"resources":["nificlusters"],"verbs":["get","list","watch"]}
    - {"apiGroups":["nifi.konpyutaika.com"],"resources":["nificlusters/status"],"verbs":["patch","update"]}
    - {"apiGroups":["nifi.konpyutaika.com"],"resources":["nificlusters/finalizers"],"verbs":["update"]}
webapp:
  everywhere:
    - {"apiGroups":[""],"resources":["configmaps","services"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]}
    - {"apiGroups":["apps"],"resources":["deployments"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":["demo.example.com"],"resources":["webapps"],"verbs":["get","list","patch","watch"]}
    - {"apiGroups":["demo.example.com"],"resources":["webapps/status"],"verbs":["patch","update"]}
    - {"apiGroups":["demo.example.com"],"resources":["webapps/finalizers"],"verbs":["update"]}
  namespaced:
    - {"apiGroups":[""],"resources":["configmaps","services"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]}
    - {"apiGroups":["apps"],"resources":["deployments"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":["demo.example.com"],"resources":["webapps"],"verbs":["get","list","patch","watch"]}
    - {"apiGroups":["demo.example.com"],"resources":["webapps/status"],"verbs":["patch","update"]}
    - {"apiGroups":["demo.example.com"],"resources":["webapps/finalizers"],"verbs":["update"]}
workflow:
  everywhere:
    - {"apiGroups":[""],"resources":["pods"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]}
    - {"apiGroups":[""],"resources":["pods/log"],"verbs":["get"]}
    - {"apiGroups":[""],"resources":["pods/finalizers"],"verbs":["update"]}
    - {"apiGroups":["chaos-mesh.org"],"resources":["awschaos","azurechaos","blockchaos","dnschaos","gcpchaos","httpchaos","iochaos","jvmchaos","kernelchaos","networkchaos","physicalmachinechaos","podchaos","schedules","statuschecks","stresschaos","timechaos","workflownodes"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":["chaos-mesh.org"],"resources":["workflows"],"verbs":["get","list","patch","watch"]}
    - {"apiGroups":["chaos-mesh.org"],"resources":["workflownodes/status","workflows/status"],"verbs":["patch","update"]}
    - {"apiGroups":["chaos-mesh.org"],"resources":["workflownodes/finalizers","workflows/finalizers"],"verbs":["update"]}
  namespaced:
    - {"apiGroups":[""],"resources":["pods"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]}
    - {"apiGroups":[""],"resources":["pods/log"],"verbs":["get"]}
    - {"apiGroups":[""],"resources":["pods/finalizers"],"verbs":["update"]}
    - {"apiGroups":["chaos-mesh.org"],"resources":["awschaos","azurechaos","blockchaos","dnschaos","gcpchaos","httpchaos","iochaos","jvmchaos","kernelchaos","networkchaos","physicalmachinechaos","podchaos","schedules","statuschecks","stresschaos","timechaos","workflownodes"],"verbs":["create","delete","get","list","patch","watch"]}
    - {"apiGroups":["chaos-mesh.org"],"resources":["workflows"],"verbs":["get","list","patch","watch"]}
    - {"apiGroups":["chaos-mesh.org"],"resources":["workflownodes/status","workflows/status"],"verbs":["patch","update"]}
    - {"apiGroups":["chaos-mesh.org"],"resources":["workflownodes/finalizers","workflows/finalizers"],"verbs":["update"]}
