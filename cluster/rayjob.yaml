# One sweep on Kubernetes, with KubeRay, after results.yaml. See docs/cluster.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: rayagents
spec:
  entrypoint: rayagents sweep --address auto --out /results/study -M 8,16,32 -K 2M --runs 1000
  shutdownAfterJobFinishes: true
  backoffLimit: 3 # a repeated sweep resumes
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # the head only drives, and writes the results
        disable-usage-stats: "true"
      template:
        spec:
          securityContext:
            fsGroup: 1000
          containers:
            - name: ray-head
              image: rayagents:0.2.0
              resources:
                requests: { cpu: "2", memory: 4Gi }
                limits: { cpu: "2", memory: 4Gi }
              volumeMounts:
                - name: results
                  mountPath: /results
          volumes:
            - name: results
              persistentVolumeClaim:
                claimName: rayagents-results
    workerGroupSpecs:
      - groupName: workers
        replicas: 2
        minReplicas: 2
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: ray-worker
                image: rayagents:0.2.0
                resources:
                  requests: { cpu: "4", memory: 16Gi }
                  limits: { cpu: "4", memory: 16Gi }
