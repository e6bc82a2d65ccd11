alter table author add column born int;

update author set born = 1775 where name = 'Austen';
delete from author where born is null;
