apiVersion: 1

datasources:
  - name: threadtone
    uid: threadtone
    type: postgres
    url: postgres:5432
    user: threadtone_reader
    isDefault: true
    editable: false
    jsonData:
      database: threadtone
      sslmode: disable
      postgresVersion: 1500
      maxOpenConns: 8
    secureJsonData:
      # Without braces, Grafana expands this once, so a $ in the password survives.
      password: $READER_PASSWORD
