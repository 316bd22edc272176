# CoreDNS, whose answers last 30 seconds as they do under kubeadm. Its program is mounted from the node.
apiVersion: v1
kind: ServiceAccount
metadata: {name: coredns, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: coredns}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: coredns, namespace: kube-system}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: coredns, namespace: kube-system}
data:
  Corefile: |
    .:53 {
      errors
      ready
      kubernetes cluster.local in-addr.arpa {
        ttl 30
      }
      cache 30
      loadbalance
    }
---
apiVersion: v1
kind: Service
metadata: {name: kube-dns, namespace: kube-system}
spec:
  clusterIP: $address
  selector: {k8s-app: kube-dns}
  ports: [{name: udp, port: 53, protocol: UDP}, {name: tcp, port: 53, protocol: TCP}]
---
apiVersion: v1
kind: Pod
metadata: {name: coredns, namespace: kube-system, labels: {k8s-app: kube-dns}}
spec:
  serviceAccountName: coredns
  dnsPolicy: Default
  securityContext: {runAsUser: 0}
  containers:
    - name: coredns
      image: $image
      command: [/coredns, -conf, /etc/coredns/Corefile]
      readinessProbe: {httpGet: {path: /ready, port: 8181}, periodSeconds: 2}
      resources: {requests: {cpu: 100m}}
      volumeMounts:
        - {name: program, mountPath: /coredns, readOnly: true}
        - {name: config, mountPath: /etc/coredns}
  volumes:
    - {name: program, hostPath: {path: $program, type: File}}
    - {name: config, configMap: {name: coredns}}
