apiVersion: 1
providers:
  - name: firstspin
    type: file
    options:
      path: /etc/firstspin/dashboards
