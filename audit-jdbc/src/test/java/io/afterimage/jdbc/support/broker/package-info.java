/** What the tests of the relays to Kafka and JMS share. */
package io.afterimage.jdbc.support.broker;
