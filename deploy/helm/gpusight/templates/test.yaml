# For `helm test`: the hub answers through its Service, takes its token, and can read the cluster.
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "gpusight.name" . }}-test
  labels: {{- include "gpusight.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: test
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  enableServiceLinks: false
  imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
  nodeSelector: {{ toJson .Values.hub.nodeSelector }}
  tolerations: {{ toJson .Values.hub.tolerations }}
  securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: test
      image: {{ include "gpusight.image" . }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      command: [sh, -c]
      args:
        - |
          export GPUSIGHT_HUB=http://{{ include "gpusight.name" . }}:9480 GPUSIGHT_TOKEN_FILE=/secret/token
          gpusight sources || exit
          case $(gpusight sources --kind kube --json) in *'"up": true'*) ;; *) exit 1 ;; esac
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: secret, mountPath: /secret, readOnly: true}]
  volumes: [{name: secret, secret: {secretName: {{ include "gpusight.secret" . }}}}]
