apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bookings.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Booking, plural: bookings, singular: booking}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [seat]
              properties:
                seat: {type: string}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
