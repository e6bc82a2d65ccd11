/** What a statement costs on a busy server, and how soon it knows of DDL. */
package io.afterimage.jdbc.metadata;
