{{- $it := list $ "migration" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "cairn.metadata" $it | nindent 2 }}
  annotations: {{- include "cairn.beforeMigration" . | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "cairn.metadata" $it | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "1"  # last, since the old pods are refused from then on
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  activeDeadlineSeconds: {{ int .Values.migration.activeDeadlineSeconds }}
  template:
    metadata:
      labels: {{ merge (include "cairn.selector" $it | fromYaml) .Values.defaults.podLabels | toJson }}
      {{- with .Values.defaults.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec: {{- include "cairn.ownerPod" (list $ "args: [admin, migrate]") | nindent 6 }}
