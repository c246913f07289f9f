# A pod to copy the results out of, once the job has ended. See docs/cluster.md.
apiVersion: v1
kind: Pod
metadata:
  name: rayagents-fetch
spec:
  restartPolicy: Never
  containers:
    - name: fetch
      image: rayagents:0.2.0
      command: [sleep, "86400"]
      volumeMounts:
        - { name: results, mountPath: /results, readOnly: true }
  volumes:
    - name: results
      persistentVolumeClaim:
        claimName: rayagents-results
