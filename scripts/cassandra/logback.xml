<!-- Without this, Cassandra and nodetool log at debug level. -->
<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <pattern>%date %level %logger{0}: %message%n</pattern>
    </encoder>
  </appender>
  <root level="${level:-INFO}">
    <appender-ref ref="console"/>
  </root>
</configuration>
