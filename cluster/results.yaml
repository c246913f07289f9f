# The volume that holds the results. It is kept apart from the job, which a rerun deletes.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rayagents-results
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
