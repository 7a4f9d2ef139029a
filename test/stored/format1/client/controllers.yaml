controllers:
  c:
    uuid: e64320ae-b481-49c3-a93a-2564a93e0d3f
    api-endpoints: ['127.103.103.5:41973']
    ca-cert: |
      -----BEGIN CERTIFICATE-----
      MIIByjCCAXCgAwIBAgIUSAnk0CDdFLRsX1WPbsBKXJ/48G4wCgYIKoZIzj0EAwIw
      QjERMA8GA1UEAxMIUmVldmUgQ0ExLTArBgNVBAUTJGU2NDMyMGFlLWI0ODEtNDlj
      My1hOTNhLTI1NjRhOTNlMGQzZjAgFw0yNjEyMTgxNzQ4MzlaGA8yMDU2MTIyNTE3
      NDgzOVowQjERMA8GA1UEAxMIUmVldmUgQ0ExLTArBgNVBAUTJGU2NDMyMGFlLWI0
      ODEtNDljMy1hOTNhLTI1NjRhOTNlMGQzZjBZMBMGByqGSM49AgEGCCqGSM49AwEH
      A0IABGaQCA/mWlBqCjydkf5Yd7Xt0+Bte+zOmNLQG/20nDKNgclrwykuXyc3PYDO
      RfjT1ZDlnaYMC7c2V3M+7sg6pAejQjBAMA4GA1UdDwEB/wQEAwIChDAPBgNVHRMB
      Af8EBTADAQH/MB0GA1UdDgQWBBTdGXEWgczVNpNbhqguKwxtjLF/RzAKBggqhkjO
      PQQDAgNIADBFAiAPTFIEyBn9I9szJO9YGHyl0Xh/hABFT2fkPPwawaSJ1gIhAPae
      ZKs3Qwp3tKptMTR5xfhRuITun2u9pkGXIN4WekDP
      -----END CERTIFICATE-----
    cloud: local
    region: default
    type: local
    agent-version: 3.6.4
current-controller: c
