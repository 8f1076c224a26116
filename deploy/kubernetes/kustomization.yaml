# Three replicas on a Postgres that you provide. docs/guides/run-in-containers.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
images:
  # No image is published: build deploy/Dockerfile and name your copy here.
  - name: skillreg
    newName: registry.example.com/skillreg
    newTag: "1"
