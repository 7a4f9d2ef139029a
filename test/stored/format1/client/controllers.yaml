controllers:
  c:
    uuid: d8040ae5-69a5-4b5f-a478-aa3766eafeb0
    api-endpoints: ['127.107.234.69:46733']
    ca-cert: |
      -----BEGIN CERTIFICATE-----
      MIIByjCCAXCgAwIBAgIUfIrWiXouUSgiwc+zX1yWUluJtPcwCgYIKoZIzj0EAwIw
      QjERMA8GA1UEAxMIUmVldmUgQ0ExLTArBgNVBAUTJGQ4MDQwYWU1LTY5YTUtNGI1
      Zi1hNDc4LWFhMzc2NmVhZmViMDAgFw0yNjEyMjMwMTA4MDlaGA8yMDU2MTIzMDAx
      MDgwOVowQjERMA8GA1UEAxMIUmVldmUgQ0ExLTArBgNVBAUTJGQ4MDQwYWU1LTY5
      YTUtNGI1Zi1hNDc4LWFhMzc2NmVhZmViMDBZMBMGByqGSM49AgEGCCqGSM49AwEH
      A0IABLx1BNOII5VLFhWJNxvJ04ZmjB7/gADHj97/og+IEJyKNqJl1GbzYujGZNEy
      8BI5DYMp/96wCHp5jX4dqVOu/JCjQjBAMA4GA1UdDwEB/wQEAwIChDAPBgNVHRMB
      Af8EBTADAQH/MB0GA1UdDgQWBBRgucZptZ25KwaCB+e7G4jOPM5paTAKBggqhkjO
      PQQDAgNIADBFAiA2opBSKLLli0z72l4u+dT0YVcmoLm1zz3ysV3sdjdorQIhANcM
      3cGz+/ZNjV6fhpt2DmFjKobjTWSOBLtudE+iN86f
      -----END CERTIFICATE-----
    cloud: local
    region: default
    type: local
    agent-version: 3.6.4
current-controller: c
