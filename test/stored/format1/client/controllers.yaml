controllers:
  c:
    uuid: 5607afe4-a70c-4069-8434-b968e202be7f
    api-endpoints: ['127.183.11.235:36351']
    ca-cert: |
      -----BEGIN CERTIFICATE-----
      MIIByjCCAXCgAwIBAgIUFgORxFqn9Oh5+Hrsq1eb2ndwYtYwCgYIKoZIzj0EAwIw
      QjERMA8GA1UEAxMIUmVldmUgQ0ExLTArBgNVBAUTJDU2MDdhZmU0LWE3MGMtNDA2
      OS04NDM0LWI5NjhlMjAyYmU3ZjAgFw0yNjEyMTgxODA1MDRaGA8yMDU2MTIyNTE4
      MDUwNFowQjERMA8GA1UEAxMIUmVldmUgQ0ExLTArBgNVBAUTJDU2MDdhZmU0LWE3
      MGMtNDA2OS04NDM0LWI5NjhlMjAyYmU3ZjBZMBMGByqGSM49AgEGCCqGSM49AwEH
      A0IABEiMSIytQcoiIsvsmM+07Sq+aquKWME+yg71MqLqvQTliqeizITxkfxf8S4U
      SqyNq4BM6aG6lRqFEbC+XyEfEdOjQjBAMA4GA1UdDwEB/wQEAwIChDAPBgNVHRMB
      Af8EBTADAQH/MB0GA1UdDgQWBBRsmS2xcrUwFo4kt0vhDUjWMHU3nTAKBggqhkjO
      PQQDAgNIADBFAiEApS5Ni2e3tYqQ8lDhysG0Uef2fbeUPXcUPnzrmX0gYOACICDm
      fpNTHrF1Mnx/+aDyJB9lkqkGTIENOqxV8K6D9Dwo
      -----END CERTIFICATE-----
    cloud: local
    region: default
    type: local
    agent-version: 3.6.4
current-controller: c
