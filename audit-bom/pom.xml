<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.afterimage</groupId>
    <artifactId>afterimage-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>audit-bom</artifactId>
  <packaging>pom</packaging>
  <name>Afterimage BOM</name>
  <description>Keeps Afterimage's modules at one version.</description>

  <properties>
    <skip-publishing>false</skip-publishing>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>io.afterimage</groupId>
        <artifactId>audit-core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.afterimage</groupId>
        <artifactId>audit-jdbc</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.afterimage</groupId>
        <artifactId>audit-kafka</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.afterimage</groupId>
        <artifactId>audit-jms</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.afterimage</groupId>
        <artifactId>audit-spring-boot-starter</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.afterimage</groupId>
        <artifactId>audit-test</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.afterimage</groupId>
        <artifactId>audit-cli</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>flatten-maven-plugin</artifactId>
        <configuration>
          <pomElements>
            <!-- The list above alone, without what the parent manages. -->
            <dependencyManagement>interpolate</dependencyManagement>
            <dependencies>remove</dependencies>
          </pomElements>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
