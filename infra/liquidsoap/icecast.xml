<!-- Icecast on loopback, for a first station. docs/station.md says how to run it. -->
<icecast>
  <hostname>127.0.0.1</hostname>
  <listen-socket>
    <bind-address>127.0.0.1</bind-address>
    <port>8001</port>
  </listen-socket>
  <authentication>
    <source-password>ICECAST_PASSWORD</source-password>
  </authentication>
  <!-- Without this, titles that are not Latin-1 are garbled. -->
  <mount type="default">
    <charset>UTF-8</charset>
  </mount>
  <paths>
    <webroot>/usr/share/icecast2/web</webroot>
    <adminroot>/usr/share/icecast2/admin</adminroot>
  </paths>
  <logging>
    <accesslog>-</accesslog>
    <errorlog>-</errorlog>
  </logging>
</icecast>
